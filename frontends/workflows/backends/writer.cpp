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

std::vector<std::int64_t> FinishedRun::records() const {
  const std::int64_t every = setup.output.every;
  std::vector<std::int64_t> kept;
  for (std::int64_t i = 0; i < history.records(); ++i) {
    if (i == 0 || i + 1 == history.records() || (every > 0 && history.steps()[i] % every == 0)) kept.push_back(i);
  }
  return kept;
}

std::vector<double> FinishedRun::values(const std::string& diagnostic) const {
  const std::vector<double> all = history.trace(diagnostic);
  std::vector<double> kept;
  for (const std::int64_t record : records()) kept.push_back(all[record]);
  return kept;
}

std::vector<double> FinishedRun::later_values(const std::string& diagnostic) const {
  std::vector<double> later = values(diagnostic);
  if (history.steps().front() == 0) later.erase(later.begin());
  return later;
}

io::Stack FinishedRun::frames(const std::string& field, std::int64_t first, DType dtype) const {
  const std::vector<std::int64_t> kept = records();
  const auto layer = [=, this](std::int64_t index) {
    return history.open_frame(field, kept[first + index]).astype(dtype);
  };
  return {dtype, joined({std::ssize(kept) - first}, setup.model.shape()), layer};
}

std::shared_ptr<const Writer> make_writer(const std::string& backend, const Json& config, Report report) {
  return std::make_shared<const BackendWriter>(backend, config, std::move(report));
}

}  // namespace wholestep::workflows::backends
