/* A flame graph as one page. The target's text is only ever in the JSON, where no string can close
 * the element, and the script shows it through textContent alone. */
#include "lib/export/profile_formats.h"

#include <stdlib.h>

enum {
  /* A box with less than one part in this many of the time is left to its parent, which bounds the
   * size of the page. */
  FINEST_SHARE = 50 * 1000
};

/* clang-format off */
static const char page_start[] =
"<!doctype html>\n"
"<html lang=en>\n"
"<meta charset=utf-8>\n"
"<meta name=viewport content='width=device-width'>\n"
"<meta http-equiv=Content-Security-Policy\n"
"  content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
"<title>Flame graph</title>\n"
"<style>\n"
"body { margin: 0 12px 12px; font: 13px system-ui, sans-serif; color: #222; background: #fff }\n"
"header { position: sticky; top: 0; z-index: 1; display: flex; gap: 12px; align-items: baseline;\n"
"  padding: 10px 0; background: #fff }\n"
"h1 { margin: 0; font-size: 16px }\n"
"#about { flex: 1; color: #666 }\n"
"#graph { position: relative }\n"
"#graph div { position: absolute; height: 23px; line-height: 23px; text-indent: 5px;\n"
"  overflow: hidden; white-space: pre; text-overflow: ellipsis; cursor: pointer;\n"
"  box-shadow: inset -1px 0 #fff }\n"
"#graph div:hover { filter: brightness(.92) }\n"
"#graph .above { opacity: .55 }\n"
"#graph .found { background: #d98cf5 !important }\n"
"#tip { position: fixed; z-index: 2; max-width: 45vw; padding: 6px 8px; color: #fff;\n"
"  background: #222; white-space: pre-wrap; overflow-wrap: anywhere; pointer-events: none }\n"
"</style>\n"
"<header>\n"
"<h1 id=heading></h1><span id=about></span><span id=matched></span>\n"
"<input id=search type=search placeholder=Search aria-label=Search>\n"
"<button id=reset>Reset zoom</button>\n"
"</header>\n"
"<div id=graph></div>\n"
"<div id=tip hidden></div>\n"
"<script id=data type=application/json>";

static const char script_model[] =
"</script>\n"
"<script>\n"
"'use strict';\n"
"const $ = id => document.getElementById(id);\n"
"const data = JSON.parse($('data').textContent);\n"
"const ROW = 24;\n"
"\n"
"// Boxes come as depth, name and milliseconds, each after its children.\n"
"const orphans = [];\n"
"function adopt(name, time, depth) {\n"
"  const node = {name, time, depth, children: orphans[depth + 1] || []};\n"
"  orphans[depth + 1] = [];\n"
"  node.children.sort((a, b) => b.time - a.time).forEach(child => child.parent = node);\n"
"  (orphans[depth] = orphans[depth] || []).push(node);\n"
"  return node;\n"
"}\n"
"for (let i = 0; i < data.boxes.length; i += 3)\n"
"  adopt(data.names[data.boxes[i + 1]], data.boxes[i + 2], data.boxes[i]);\n"
"const root = adopt('all', data.time, 0);\n"
"\n"
"const percent = time => (root.time ? 100 * time / root.time : 0).toFixed(2) + '%';\n"
"const duration = ms => ms < 1000 ? ms.toFixed(2) + ' ms' : (ms / 1000).toFixed(2) + ' s';\n"
"const brief = name => name.replace(/^[^!]*!(?!\\?$)/, '').replace(/(.)\\(.*\\)$/, '$1');\n"
"\n"
"// The framework is blue and the rest warm, in a shade that follows the name.\n"
"function colour(name) {\n"
"  let hash = 0;\n"
"  for (const letter of name) hash = (hash * 31 + letter.codePointAt(0)) % 9973;\n"
"  if (!name.includes('!') || name == '?!?') return '#ddd';\n"
"  return /^(System|Microsoft)\\./.test(name) ? `hsl(${190 + hash % 30} 60% 78%)`\n"
"                                             : `hsl(${10 + hash % 40} 95% 72%)`;\n"
"}\n";

static const char script_view[] =
"\n"
"let zoomed = root;\n"
"function draw() {\n"
"  const query = $('search').value.trim().toLowerCase();\n"
"  const matches = node => query && node.parent && node.name.toLowerCase().includes(query);\n"
"  const matched = node =>\n"
"    matches(node) ? node.time : node.children.reduce((sum, child) => sum + matched(child), 0);\n"
"  const boxes = document.createDocumentFragment();\n"
"  let deepest = 0;\n"
"  function box(node, left, width) {\n"
"    const element = boxes.appendChild(document.createElement('div'));\n"
"    element.node = node;\n"
"    element.textContent = width > 1.5 ? brief(node.name) : '';\n"
"    element.classList.toggle('found', !!matches(node));\n"
"    element.classList.toggle('above', node.depth < zoomed.depth);\n"
"    Object.assign(element.style, {left: left + '%', width: width + '%',\n"
"      top: node.depth * ROW + 'px', background: colour(node.name)});\n"
"    deepest = Math.max(deepest, node.depth);\n"
"  }\n"
"  function tree(node, left, width) {\n"
"    box(node, left, width);\n"
"    for (const child of node.children) {\n"
"      const share = 100 * child.time / zoomed.time;\n"
"      if (share >= 0.05) tree(child, left, share);\n"
"      left += share;\n"
"    }\n"
"  }\n"
"  for (let node = zoomed.parent; node; node = node.parent) box(node, 0, 100);\n"
"  tree(zoomed, 0, 100);\n"
"  $('graph').replaceChildren(boxes);\n"
"  $('graph').style.height = (deepest + 1) * ROW + 'px';\n"
"  $('matched').textContent = query ? percent(matched(root)) + ' matched' : '';\n"
"  $('reset').disabled = zoomed == root;\n"
"}\n"
"\n"
"function zoom(node) {\n"
"  zoomed = node || zoomed;\n"
"  draw();\n"
"}\n"
"\n"
"function explain({target: {node}, clientX: x, clientY: y}) {\n"
"  const tip = $('tip');\n"
"  tip.hidden = !node;\n"
"  if (!node) return;\n"
"  tip.textContent = `${node.name}\\n${duration(node.time)}, ${percent(node.time)}`;\n"
"  tip.style.left = Math.min(x + 12, innerWidth - tip.offsetWidth - 20) + 'px';\n"
"  tip.style.top = Math.min(y + 16, innerHeight - tip.offsetHeight) + 'px';\n"
"}\n"
"\n"
"document.title = $('heading').textContent = data.title;\n"
"$('about').textContent = `${duration(root.time)} in all. ${data.note} Click to zoom.`;\n"
"$('graph').onclick = event => zoom(event.target.node);\n"
"$('reset').onclick = () => zoom(root);\n"
"$('search').oninput = draw;\n"
"document.onmousemove = explain;\n"
"document.onkeydown = event => { if (event.key == 'Escape') zoom(root); };\n"
"draw();\n"
"</script>\n"
"</html>\n";
/* clang-format on */

/* The boxes along the latest path, whose times are still growing. */
typedef struct flame {
  ds_output *output;
  uint64_t least_time;
  uint32_t *labels;
  uint64_t *times;
  uint32_t depth;
} flame;

static void write_milliseconds(ds_output *output, const char *key, uint64_t time) {
  ds_json_fixed(output, key, (int64_t)(time / 1000), 3);
}

static void close_boxes(flame *self, uint32_t kept) {
  for (; self->depth > kept; self->depth--) {
    uint64_t time = self->times[self->depth];
    self->times[self->depth - 1] += time;
    self->times[self->depth] = 0;
    if (time < self->least_time)
      continue;
    ds_json_uint(self->output, NULL, self->depth);
    ds_json_uint(self->output, NULL, self->labels[self->depth - 1]);
    write_milliseconds(self->output, NULL, time);
  }
}

static void add_path(void *user, const uint32_t *labels, uint32_t depth, uint64_t time,
                     uint64_t samples) {
  (void)samples;
  flame *self = user;
  close_boxes(self, ds__path_shared(self->labels, self->depth, labels, depth));
  memcpy(self->labels, labels, depth * sizeof *labels);
  self->depth = depth;
  self->times[depth] += time;
}

static ds_status write_boxes(ds_profile *profile, ds_output *output, ds_error *error) {
  size_t depth = ds__profile_max_depth(profile);
  flame self = {output, profile->time / FINEST_SHARE, calloc(depth, sizeof *self.labels),
                calloc(depth + 1, sizeof *self.times)};
  ds_json_begin_array(output, "boxes");
  ds_status status = self.labels && self.times
                         ? ds__profile_each_path(profile, add_path, &self, error)
                         : ds__no_memory(error);
  close_boxes(&self, 0);
  ds_json_end_array(output);
  free(self.labels);
  free(self.times);
  return status;
}

ds_status ds__write_flamegraph(ds_profile *profile, ds_output *output, ds_error *error) {
  ds__output_literal(output, page_start);
  ds_json_begin_object(output, NULL);
  ds_json_string(output, "title", ds__profile_title(profile));
  ds_json_string(output, "note",
                 profile->view == DS_VIEW_WALL ? "Waiting threads count too."
                                               : "Waiting threads are left out.");
  write_milliseconds(output, "time", profile->time);
  ds_json_begin_array(output, "names");
  for (uint32_t label = 0; label < profile->stacks.labels.count; label++)
    ds_json_string(output, NULL, ds__stacks_label_text(&profile->stacks, label));
  ds_json_end_array(output);
  ds_status status = write_boxes(profile, output, error);
  ds_json_end_object(output);
  ds__output_literal(output, script_model);
  ds__output_literal(output, script_view);
  return status;
}
