/* dotnet-trace's syntax for providers. */
#include "protocol/ipc/providers.h"

#include "protocol/base/number.h"

#include <string.h>

/* Like ds__span_split(), but a separator between double quotes does not count. */
static bool split_unquoted(ds__span *rest, char separator, ds__span *piece) {
  if (!rest->text)
    return false;
  size_t size = 0;
  for (bool quoted = false; size < rest->size && (quoted || rest->text[size] != separator); size++)
    quoted ^= rest->text[size] == '"';
  *piece = (ds__span){rest->text, size};
  *rest = size < rest->size ? (ds__span){rest->text + size + 1, rest->size - size - 1}
                            : (ds__span){NULL, 0};
  return true;
}

static ds__span unquote(ds__span text) {
  text = ds__span_trim(text);
  if (text.size >= 2 && text.text[0] == '"' && text.text[text.size - 1] == '"')
    return (ds__span){text.text + 1, text.size - 2};
  return text;
}

ds_status ds__parse_level(ds__span text, ds_level *level, ds_error *error) {
  static const char *const names[] = {"LogAlways", "Critical",      "Error",
                                      "Warning",   "Informational", "Verbose"};
  uint64_t number = DS_LEVEL_INFORMATIONAL;
  text = ds__span_trim(text);
  if (text.size > 0 && !ds__parse_uint(text, 10, &number)) {
    for (number = 0; number < DS__COUNT(names) && !ds__span_is(text, names[number]);)
      number++;
    if (number == DS__COUNT(names))
      return ds__fail(error, DS_ERROR_ARGUMENT,
                      "\"%.*s\" is not a level; write 0 to 5, or logalways, critical, error, "
                      "warning, informational or verbose",
                      DS__SHOW(text));
  }
  /* Level 0 means everything, but runtimes before .NET 8 take it for next to nothing. */
  *level = number == 0 || number > DS_LEVEL_VERBOSE ? DS_LEVEL_VERBOSE : (ds_level)number;
  return DS_OK;
}

static ds_status parse_keywords(ds__span text, uint64_t *keywords, ds_error *error) {
  ds__span digits = text = ds__span_trim(text);
  ds__span_strip_prefix(&digits, "0x");
  if (ds__span_is(text, "-1") || ds__span_is(text, "*"))
    *keywords = UINT64_MAX;
  else if (!ds__parse_uint(digits, 16, keywords) && text.size > 0)
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "\"%.*s\" is not a set of keywords; write up to 16 hexadecimal digits, as in "
                    "NAME:0x8001:4",
                    DS__SHOW(text));
  return DS_OK;
}

/* DiagnosticSource wants one specification a line, and Microsoft's examples write \r\n for that.
 * Everywhere else a backslash is itself, as in a Windows path. */
static ds_status set_specifications(ds__provider *provider, ds__span key, ds__span value,
                                    ds_error *error) {
  ds__buffer text = {0};
  while (value.size > 0)
    if (ds__span_strip_prefix(&value, "\\r\\n") || ds__span_strip_prefix(&value, "\\n")) {
      ds__put_u8(&text, '\n');
    } else {
      ds__put(&text, value.text++, 1);
      value.size--;
    }
  const char *lines = ds__buffer_text(&text);
  ds_status status = lines ? ds__provider_set_argument(provider, key, ds__span_of(lines), error)
                           : ds__no_memory(error);
  ds__buffer_free(&text);
  return status;
}

static ds_status parse_argument(ds__provider *provider, ds__span pair, ds_error *error) {
  ds__span key = pair;
  split_unquoted(&pair, '=', &key);
  key = unquote(key);
  if (!pair.text)
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "the argument \"%.*s\" of %.200s is not KEY=VALUE; put a value that holds ; or "
                    ", in double quotes",
                    DS__SHOW(key), provider->name);
  if (ds__span_is(key, "FilterAndPayloadSpecs"))
    return set_specifications(provider, key, unquote(pair), error);
  return ds__provider_set_argument(provider, key, unquote(pair), error);
}

static ds_status parse_provider(ds_providers *set, ds__span text, ds__provider_origin origin,
                                ds_error *error) {
  ds__span parts[3] = {{"", 0}, {"", 0}, {"", 0}};
  for (size_t i = 0; i < DS__COUNT(parts); i++)
    ds__span_split(&text, ':', &parts[i]);
  ds__span name = unquote(parts[0]);
  if (memchr(name.text, '"', name.size) || memchr(name.text, ';', name.size) ||
      memchr(name.text, '=', name.size))
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "%.*s is not a provider's name; write NAME:KEYWORDS:LEVEL:KEY=VALUE;KEY=VALUE, "
                    "with commas between providers",
                    DS__SHOW(name));

  uint64_t keywords = 0;
  ds_level level = DS_LEVEL_DEFAULT;
  ds__provider *provider = NULL;
  ds_status status = parse_keywords(parts[1], &keywords, error);
  if (status == DS_OK)
    status = ds__parse_level(parts[2], &level, error);
  if (status == DS_OK)
    status = ds__providers_add(set, name, keywords, level, origin, &provider, error);
  for (ds__span pair; status == DS_OK && provider && split_unquoted(&text, ';', &pair);)
    if (ds__span_trim(pair).size > 0)
      status = parse_argument(provider, pair, error);
  return status;
}

ds_status ds__providers_parse(ds_providers *set, const char *text, ds__provider_origin origin,
                              ds_error *error) {
  size_t quotes = 0;
  for (const char *at = text; *at; at++)
    quotes += *at == '"';
  if (quotes % 2 != 0)
    return ds__fail(error, DS_ERROR_ARGUMENT, "a double quote in the providers is never closed");

  ds_status status = DS_OK;
  bool any = false;
  ds__span rest = ds__span_of(text);
  for (ds__span entry; status == DS_OK && split_unquoted(&rest, ',', &entry);)
    if (ds__span_trim(entry).size > 0) {
      any = true;
      status = parse_provider(set, entry, origin, error);
    }
  return any ? status : ds__fail(error, DS_ERROR_ARGUMENT, "the list of providers is empty");
}

ds_status ds_providers_parse(ds_providers *set, const char *text, ds_error *error) {
  return ds__providers_parse(set, text, DS__BY_NAME, error);
}
