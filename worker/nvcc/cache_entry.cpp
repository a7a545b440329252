#include "worker/nvcc/cache_entry.hpp"

#include "worker/nvcc/wire.hpp"

namespace cufarm::nvcc {
namespace {

void visit_effects(auto& effects, auto& visit) {
  visit(effects.code);
  visit(effects.output);
  visit(effects.errors);
  visit(effects.files);
  visit(effects.programs);
  visit(effects.headers);
  visit(effects.cubins);
  visit(effects.stubs);
  visit(effects.host_reads_sm);
  visit(effects.build);
  visit(effects.resources);
}

}  // namespace

std::string encode(const Effects& effects) {
  Writer writer;
  visit_effects(effects, writer);
  return writer.take();
}

std::optional<Effects> decode_effects(std::string_view bytes) {
  Effects effects;
  Reader reader(bytes);
  visit_effects(effects, reader);
  if (!reader.whole() || !reader.ended()) return std::nullopt;
  return effects;
}

std::string encode(const Manifest& manifest) {
  Writer writer;
  for (const auto& inputs : manifest) writer(inputs);
  return writer.take();
}

Manifest decode_manifest(std::string_view bytes) {
  Manifest manifest;
  Reader reader(bytes);
  while (reader.whole() && !reader.ended()) reader(manifest.emplace_back());
  if (!reader.whole()) manifest.clear();
  return manifest;
}

std::string encode_list(const std::vector<std::string>& list) {
  Writer writer;
  writer(list);
  return writer.take();
}

std::vector<std::string> decode_list(std::string_view bytes, int most) {
  Reader reader(bytes);
  int count = 0;
  reader(count);
  if (count > most) return {};
  std::vector<std::string> list;
  for (; count > 0 && reader.whole(); --count) reader(list.emplace_back());
  if (!reader.whole()) list.clear();
  return list;
}

}  // namespace cufarm::nvcc
