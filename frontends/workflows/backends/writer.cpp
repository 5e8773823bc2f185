#include "frontends/workflows/backends/writer.h"

namespace wholestep::workflows::backends {
namespace {

class BackendWriter final : public Writer {
 public:
  BackendWriter(std::string backend, Json config, Report report)
      : backend_(std::move(backend)), config_(std::move(config)), report_(std::move(report)) {}

  void write_records(const Setup& setup, const Provenance& provenance, const std::function<Json()>& summary,
                     Reporter& reporter) const override {
    const std::filesystem::path arrays = setup.output.path(Output::arrays);
    std::filesystem::remove(arrays);
    Json record = summary();
    if (record["status"] != "finished" || setup.seeks_steady_state)
      return Writer::write_records(setup, provenance, summary, reporter);

    const FinishedRun run{setup, io::HistoryReader(setup.output.path(Output::history)), {.threads = record["threads"]}};
    const Findings findings = report_(run);
    io::write_npz(arrays, {findings.arrays}, io::Compression::none, findings.stacks);
    record = {{"case_name", setup.name()}, {"backend", backend_}, {"results", findings.results}, {"config", config_}};
    record.update(summary());
    if (!findings.failure.empty()) record.update({{"status", "failed"}, {"error", findings.failure}});
    Writer::write_records(setup, provenance, [&] { return record; }, reporter);
    if (!findings.failure.empty()) throw Error(findings.failure);
  }

 private:
  std::string backend_;
  Json config_;
  Report report_;
};

}  // namespace

std::vector<double> FinishedRun::later_values(const std::string& diagnostic) const {
  std::vector<double> values = history.trace(diagnostic);
  if (history.steps().front() == 0) values.erase(values.begin());
  return values;
}

io::Stack FinishedRun::frames(const std::string& field, std::int64_t first, DType dtype) const {
  const auto layer = [=, this](std::int64_t index) { return history.open_frame(field, first + index).astype(dtype); };
  return {dtype, joined({history.records() - first}, setup.model.shape()), layer};
}

std::shared_ptr<const Writer> make_writer(const std::string& backend, const Json& config, Report report) {
  return std::make_shared<const BackendWriter>(backend, config, std::move(report));
}

}  // namespace wholestep::workflows::backends
