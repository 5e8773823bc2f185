#pragma once

#include "frontends/io/table.h"
#include "frontends/workflows/output/record.h"
#include "frontends/workflows/run/probe.h"
#include "frontends/workflows/run/time_series.h"

// A run's averages come from its file of traces, so those of a resumed run cover all of it, to the same bits.

namespace wholestep::workflows {

struct RunAverages {
  std::int64_t samples = 0;
  /// The times of the first and the last.
  double from = 0;
  double to = 0;
  /// One for each element of a sample, or none at all.
  std::vector<TimeAverage> elements;
};

/// Collective. Those that the deck asks for, with a warning of any that cannot be trusted.
[[nodiscard]] RunAverages find_averages(const Setup& setup, const Probe& probe, Reporter& reporter);

/// Such as "0.872 +- 0.019", with as many digits as the error makes worth reading.
[[nodiscard]] std::string with_error(double value, double error);

/// One member of each.
[[nodiscard]] std::vector<double> column_of(std::span<const TimeAverage> averages, double TimeAverage::* member);

/// Says what is wrong with the averages of these names, and what to do. They have not settled.
[[nodiscard]] std::string doubt_about(const std::vector<std::string>& names, Verdict verdict, const Setup& setup);

/// Adds "average_" and the name of a gauge, and the same followed by "_error". `leading` axes come before its own.
void add_average(io::Table& table, const Gauge& gauge, const std::vector<std::string>& leading,
                 std::span<const TimeAverage> averages);

[[nodiscard]] io::Table table_of(const RunAverages& averages, const Probe& probe, const Setup& setup);
[[nodiscard]] Json average_json(const TimeAverage& average);
/// Entries for the summary.
[[nodiscard]] Json averages_json(const RunAverages& averages, const Probe& probe);
[[nodiscard]] std::string averages_text(const RunAverages& averages, const Probe& probe);
[[nodiscard]] std::map<std::string, Average> named_averages(const RunAverages& averages, const Probe& probe);

}  // namespace wholestep::workflows
