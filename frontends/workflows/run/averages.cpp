#include "frontends/workflows/run/averages.h"

#include <fmt/core.h>

#include <cmath>

#include "frontends/io/spelling.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"

namespace wholestep::workflows {
namespace {

/// The time that a sample stands for. Resuming may have changed their spacing, or left a gap that none stands for.
double duration_of(std::span<const double> times, std::size_t i) {
  if (times.size() == 1) return 1;
  const auto before = [&](std::size_t j) { return times[j] - times[j - 1]; };
  return std::min(before(std::max<std::size_t>(i, 1)), before(std::min(i + 1, times.size() - 1)));
}

/// Of the records from `first` on.
Blocks blocks_in(const io::HistoryReader& traces, std::int64_t first, const Probe& probe) {
  const std::vector<double> times = traces.times();
  const std::int64_t samples = traces.records() - first;
  const std::int64_t count = Blocks::count_for(samples);
  Blocks blocks{std::vector<double>(count), std::vector<double>(count * probe.width())};
  for (const Gauge& gauge : probe.gauges()) {
    const std::vector<double> trace = gauge.shape.empty() ? traces.trace(gauge.name) : std::vector<double>();
    for (std::int64_t block = 0; block < count; ++block) {
      const std::span sums =
          std::span(blocks.means).subspan(block * probe.width() + gauge.offset, count_of(gauge.shape));
      double total = 0;
      for (std::int64_t i = Blocks::start_of(block, samples); i < Blocks::start_of(block + 1, samples); ++i) {
        const Array sample = trace.empty() ? traces.frame(gauge.name, first + i) : Array::scalar(trace[first + i]);
        const double duration = duration_of(std::span(times).subspan(first), i);
        std::ranges::transform(sums, sample.values<double>(), sums.begin(),
                               [&](double sum, double value) { return sum + duration * value; });
        total += duration;
      }
      for (double& sum : sums) sum /= total;
      blocks.durations[block] = total;
    }
  }
  return blocks;
}

RunAverages read_averages(const Setup& setup, const Probe& probe) {
  const io::HistoryReader traces(setup.output.path(Output::traces));
  const std::int64_t first =
      std::ranges::upper_bound(traces.steps(), setup.first_step + setup.average_after) - traces.steps().begin();
  if (first == traces.records()) return {};
  const std::vector<double> times = traces.times();
  return {traces.records() - first, times[first], times.back(), averages_of(blocks_in(traces, first, probe))};
}

template <class Plain>
std::vector<Plain> as_on_lead(const std::vector<Plain>& mine) {
  const std::string bytes =
      from_lead(std::string(reinterpret_cast<const char*>(mine.data()), std::span(mine).size_bytes()));
  std::vector<Plain> theirs(bytes.size() / sizeof(Plain));
  std::ranges::copy(bytes, reinterpret_cast<char*>(theirs.data()));
  return theirs;
}

/// Those that have an average.
std::vector<Gauge> averaged_gauges(const RunAverages& averages, const Probe& probe) {
  std::vector<Gauge> gauges = averages.elements.empty() ? std::vector<Gauge>() : probe.gauges();
  std::erase_if(gauges, [](const Gauge& gauge) { return gauge.kind == Gauge::Kind::counter; });
  return gauges;
}

}  // namespace

RunAverages find_averages(const Setup& setup, const Probe& probe, Reporter& reporter) {
  if (!setup.averages) return {};
  RunAverages found;
  on_lead([&] { found = read_averages(setup, probe); });
  found = {from_lead(found.samples), from_lead(found.from), from_lead(found.to), as_on_lead(found.elements)};
  if (found.samples == 0) {
    reporter.warn(fmt::format("there are no averages: of the samples every {}, none follows time.average_after = {}",
                              counted(setup.output.trace_every, "step"), setup.average_after));
  }
  for (const Verdict verdict : {Verdict::drifting, Verdict::too_short}) {
    std::vector<std::string> names;
    for (const Gauge& gauge : averaged_gauges(found, probe)) {
      if (gauge.shape.empty() && found.elements[gauge.offset].verdict == verdict) names.push_back(gauge.name);
    }
    if (!names.empty()) reporter.warn(doubt_about(names, verdict, setup) + "; --resume keeps the steps so far");
  }
  return found;
}

std::string doubt_about(const std::vector<std::string>& names, Verdict verdict, const Setup& setup) {
  const std::string steps = to_toml(setup.steps_key);
  if (verdict == Verdict::drifting) {
    return fmt::format("the average of {} still drifts, so its error means little\nraise time.average_after, and {}",
                       io::listed(names), steps);
  }
  return fmt::format("the window is too short to tell the error of the average of {}, or whether it drifts\nraise {}",
                     io::listed(names), steps);
}

std::string with_error(double value, double error) {
  const double digits = 2 + std::floor(std::log10(std::abs(value))) - std::floor(std::log10(error));
  return fmt::format("{: .{}g} +- {:.2g}", value, static_cast<int>(std::fmax(2, std::fmin(digits, 8))), error);
}

std::vector<double> column_of(std::span<const TimeAverage> averages, double TimeAverage::* member) {
  std::vector<double> column(averages.size());
  std::ranges::transform(averages, column.begin(), member);
  return column;
}

void add_average(io::Table& table, const Gauge& gauge, const std::vector<std::string>& leading,
                 std::span<const TimeAverage> averages) {
  const std::vector<std::string> axes = joined(leading, gauge.axes);
  table.variables.push_back(
      {"average_" + gauge.name, "time average of " + gauge.long_name, axes, column_of(averages, &TimeAverage::mean)});
  table.variables.push_back({"average_" + gauge.name + "_error", "standard error of average_" + gauge.name, axes,
                             column_of(averages, &TimeAverage::error)});
}

io::Table table_of(const RunAverages& averages, const Probe& probe, const Setup& setup) {
  io::Table table{probe.coordinates(), {}, {{"title", setup.model.system.title}, {"deck", setup.resolved_deck}}};
  for (const Gauge& gauge : averaged_gauges(averages, probe))
    add_average(table, gauge, {}, gauge.part_of(averages.elements));
  return table;
}

Json average_json(const TimeAverage& average) {
  const auto [mean, error, correlation_time, verdict] = average;
  return {{"mean", mean}, {"error", error}, {"correlation_time", correlation_time}, {"verdict", name_of(verdict)}};
}

Json averages_json(const RunAverages& averages, const Probe& probe) {
  if (averages.elements.empty()) return Json::object();
  Json json{{"average_window", {{"from", averages.from}, {"to", averages.to}, {"samples", averages.samples}}}};
  for (const Gauge& gauge : averaged_gauges(averages, probe)) {
    if (gauge.shape.empty()) json["averages"][gauge.name] = average_json(averages.elements[gauge.offset]);
  }
  return json;
}

std::string averages_text(const RunAverages& averages, const Probe& probe) {
  std::string lines;
  for (const Gauge& gauge : averaged_gauges(averages, probe)) {
    if (!gauge.shape.empty()) continue;
    const auto [mean, error, correlation_time, verdict] = averages.elements[gauge.offset];
    lines += fmt::format(
        "  {:<15} {:<25} {}\n", gauge.name, with_error(mean, error),
        verdict == Verdict::settled ? fmt::format("correlation time {:.2g}", correlation_time) : name_of(verdict));
  }
  if (lines.empty()) return lines;
  return fmt::format("averages of {}, from t = {:g} to {:g}\n{}", counted(averages.samples, "sample"), averages.from,
                     averages.to, lines);
}

std::map<std::string, Average> named_averages(const RunAverages& averages, const Probe& probe) {
  std::map<std::string, Average> named;
  for (const Gauge& gauge : averaged_gauges(averages, probe)) {
    const std::span part = gauge.part_of(averages.elements);
    named[gauge.name] = {Array(gauge.shape, column_of(part, &TimeAverage::mean)),
                         Array(gauge.shape, column_of(part, &TimeAverage::error)),
                         gauge.shape.empty() ? part.front().correlation_time : std::nan(""),
                         gauge.shape.empty() ? name_of(part.front().verdict) : ""};
  }
  return named;
}

}  // namespace wholestep::workflows
