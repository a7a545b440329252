#include "worker/nvcc/protocol.hpp"

#include "worker/nvcc/wire.hpp"

namespace cufarm::nvcc {
namespace {

void visit_shim_config(auto& config, auto& visit) {
  visit(config.real_nvcc);
  visit(config.journal);
  visit(config.activity);
  visit(config.device_runtime);
  visit(config.reads_flag_variables);
  visit(config.changes.sm);
  visit(config.changes.rdc);
  visit(config.changes.host_compiler);
  visit(config.changes.flags);
  visit(config.changes.retarget);
  visit(config.changes.left_out);
  visit(config.changes.stand_in_sm);
  visit(config.changes.keeping_rdc);
  visit(config.changes.keeps_specific_targets);
  visit(config.secondaries);
  visit(config.tracer);
  visit(config.toolkit);
  visit(config.own_sm);
  visit(config.recipe);
  visit(config.cores);
  visit(config.cache);
  visit(config.build);
  visit(config.may_race);
  visit(config.clang.program);
  visit(config.clang.flags);
  visit(config.clang.cuda_flags);
  visit(config.clang.old_driver);
  visit(config.clang.has_linker_wrapper);
  visit(config.clang.linker);
  visit(config.clang.default_sm);
}

void visit_record(auto& record, auto& visit) {
  visit(record.cwd);
  visit(record.asked);
  visit(record.ran);
  visit(record.code);
  visit(record.errors);
  visit(record.probe);
  visit(record.left_out);
  visit(record.kept_rdc);
  visit(record.kept_targets);
  visit(record.caller);
  visit(record.quiet);
  visit(record.secondary);
  visit(record.cached);
  visit(record.resources);
  visit(record.by_clang);
}

}  // namespace

std::string divergence_file(const std::string& journal, const std::string& secondary) {
  return journal + ".diverged." + secondary;
}

std::string call_count_file(const std::string& journal) { return journal + ".begun"; }

std::string encode(const ShimConfig& config) {
  Writer writer;
  visit_shim_config(config, writer);
  return writer.take();
}

ShimConfig decode_shim_config(std::string_view bytes) {
  ShimConfig config;
  Reader reader(bytes);
  visit_shim_config(config, reader);
  return config;
}

std::string encode(const Record& record) {
  Writer writer;
  visit_record(record, writer);
  return writer.take();
}

std::vector<Record> decode_journal(std::string_view bytes) {
  std::vector<Record> records;
  Reader reader(bytes);
  while (reader.whole()) visit_record(records.emplace_back(), reader);
  records.pop_back();
  return records;
}

}  // namespace cufarm::nvcc
