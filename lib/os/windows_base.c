/* Windows's errors and strings in our terms. */
#include "lib/os/windows.h"

#include "protocol/base/span.h"
#include "protocol/base/unicode.h"

#include <string.h>
#include <wchar.h>

int ds__windows_error(void) {
  return uv_translate_sys_error((int)GetLastError());
}

wchar_t *ds__windows_widen(const char *prefix, const char *text) {
  ds__buffer wide = {0};
  ds__put_utf16(&wide, prefix, strlen(prefix));
  ds__put_utf16(&wide, text, strlen(text));
  ds__put_u16(&wide, 0);
  if (wide.failed)
    ds__buffer_free(&wide);
  return (wchar_t *)wide.data;
}

char *ds__windows_narrow(const wchar_t *text) {
  ds__buffer narrow = {0};
  ds__put_utf8(&narrow, (const uint8_t *)text, wcslen(text));
  if (!ds__buffer_text(&narrow))
    ds__buffer_free(&narrow);
  return (char *)narrow.data;
}

wchar_t *ds__windows_pipe_path(const char *address) {
  ds__span name = ds__span_of(address);
  if (!ds__span_strip_prefix(&name, DS__PIPE_ROOT))
    ds__span_strip_prefix(&name, "//./pipe/");
  return ds__windows_widen(DS__PIPE_ROOT, name.text);
}
