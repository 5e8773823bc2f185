#pragma once

#include "frontends/io/history.h"
#include "frontends/workflows/case/setup.h"

namespace wholestep::workflows::backends {

/// Its frames are those of an unbroken run: they leave out any at which an earlier part of it ended.
struct FinishedRun {
  const Setup& setup;
  io::HistoryReader history;
  /// For any further runs.
  CompileOptions options;

  /// Where the history has each frame.
  [[nodiscard]] std::vector<std::int64_t> records() const;
  [[nodiscard]] Array last_frame(const std::string& field) const { return history.frame(field, -1); }
  [[nodiscard]] double last_value(const std::string& diagnostic) const { return history.trace(diagnostic).back(); }
  [[nodiscard]] std::vector<double> values(const std::string& diagnostic) const;
  /// A diagnostic in each frame but that of the start.
  [[nodiscard]] std::vector<double> later_values(const std::string& diagnostic) const;
  /// A field in each frame from `first` on. It must not outlive this.
  [[nodiscard]] io::Stack frames(const std::string& field, std::int64_t first, DType dtype) const;
};

/// What DRBX's two files say of a run.
struct Findings {
  Json results;
  std::map<std::string, Array> arrays;
  std::map<std::string, io::Stack> stacks;
  /// If it is not empty, the run fails with this message once the files are written.
  std::string failure;
};

using Report = std::function<Findings(const FinishedRun&)>;

template <class Number>
[[nodiscard]] Array array_of(const std::vector<Number>& values) {
  return {{std::ssize(values)}, values};
}

/// A run that does not finish, and a steady state, get only wholestep's own summary.
[[nodiscard]] std::shared_ptr<const Writer> make_writer(const std::string& backend, const Json& config, Report report);

}  // namespace wholestep::workflows::backends
