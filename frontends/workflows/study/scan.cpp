#include <fmt/format.h>
#include <wholestep/case.h>

#include <charconv>
#include <cmath>
#include <set>

#include "frontends/io/npz.h"
#include "frontends/io/read_array.h"
#include "frontends/io/spelling.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/output/ownership.h"
#include "frontends/workflows/study/scan_results.h"

namespace wholestep::workflows {
namespace {

constexpr double most_cases = 100'000;
/// Any further failures are only in the record.
constexpr std::int64_t most_warnings = 10;
constexpr const char* cases_entry = "cases";
/// What is saved of each element: its last value, and the members of its average.
constexpr std::int64_t saved_numbers = 5;

std::vector<double> numbers_in(std::string_view list, char separator, const std::string& context) {
  std::vector<double> numbers;
  for (std::size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
    end = std::min(list.find(separator, start), list.size());
    std::string_view word = list.substr(start, end - start);
    word.remove_prefix(std::min(word.find_first_not_of(" +"), word.size()));
    const auto [rest, error] = std::from_chars(word.data(), word.data() + word.size(), numbers.emplace_back());
    if (error == std::errc() && rest == word.data() + word.size()) continue;
    throw InputError(fmt::format("{}: '{}' is not a number", context, word));
  }
  return numbers;
}

void expect_usable(const ScanAxis& axis, const Input& input) {
  const auto refuse = [&](const std::string& problem) {
    throw InputError(fmt::format("--vary {} {}", axis.name, problem));
  };
  if (input.is_field()) refuse("is a field, and a scan varies only numbers");
  if (axis.values.empty()) refuse("has no values");
  std::set<double> seen;
  for (const double value : axis.values) {
    if (!std::isfinite(value)) refuse(fmt::format("has the value {}, which is not finite", value));
    if (input.number.sign == Sign::positive && value <= 0)
      refuse(fmt::format("has the value {}, but must be positive", value));
    if (!seen.insert(value).second) refuse(fmt::format("has the value {} more than once", value));
  }
}

std::vector<Input> inputs_for(const std::vector<ScanAxis>& axes, const Setup& setup) {
  if (axes.empty()) throw InputError("--vary must name a number and its values");
  const Catalogue catalogue(setup);
  std::vector<Input> inputs;
  for (const ScanAxis& axis : axes) {
    const std::optional<Input> input = catalogue.find(axis.name, "--vary " + axis.name);
    if (!input) {
      std::vector<Input> known = catalogue.inputs();
      std::erase_if(known, std::mem_fn(&Input::is_field));
      throw InputError(fmt::format("--vary cannot be '{}'; it takes {}", axis.name, io::listed(names_of(known), "or")));
    }
    if (std::ranges::count(inputs, input->place(), &Input::place) > 0)
      throw InputError(fmt::format("--vary names {} more than once", axis.name));
    expect_usable(axis, *input);
    inputs.push_back(*input);
  }
  return inputs;
}

std::vector<Point> combinations_of(const std::vector<ScanAxis>& axes, std::int64_t width) {
  double count = 1;
  for (const ScanAxis& axis : axes) count *= static_cast<double>(axis.values.size());
  if (count > most_cases) throw InputError(fmt::format("--vary gives {} cases, and the most is {}", count, most_cases));
  if (const double bytes = 3 * count * width * saved_numbers * sizeof(double); on_any_rank(bytes > memory_limit()))
    throw InputError(fmt::format("--vary gives {} cases, whose results need {}", count, format_bytes(bytes)));
  std::vector<Point> points{{}};
  for (const ScanAxis& axis : axes) {
    std::vector<Point> longer;
    for (const Point& point : points) {
      for (const double value : axis.values) longer.push_back(joined(point, {value}));
    }
    points = std::move(longer);
  }
  return points;
}

/// Finds now what would otherwise spoil the scan at its end.
void expect_possible(const Scan& scan, const Study& study, const std::vector<Input>& inputs) {
  const Setup& setup = study.setup();
  if (scan.probe.width() == 0) throw InputError("a scan records diagnostics and profiles, and this model has none");
  if (scan.averages && samples_in_window(setup, setup.output.trace_every) == 0) {
    throw InputError(
        fmt::format("the averages would cover no steps: of the samples every {}, none follows time.average_after = {}",
                    counted(setup.output.trace_every, "step"), setup.average_after));
  }
  const io::Table table = table_of(scan);
  const std::vector<std::string> names = joined(names_of(table.coordinates), names_of(table.variables));
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) == 1) continue;
    throw InputError(
        fmt::format("two results of the scan would be called {}; rename one, or give --vary the whole key", name));
  }
  const Substitution substitution(setup, inputs);
  for (std::size_t index = 0; index < scan.points.size(); ++index) {
    if (const auto objection = substitution.objection_to(packed(scan.points[index]), study.conditions()))
      throw InputError(fmt::format("--vary: the case with {} {}", scan.label_of(index), *objection));
  }
}

Settings settings_of(const Scan& scan, const Setup& setup) {
  Settings settings{{"vary", to_toml(names_of(scan.axes))}, {"output.spectra", to_toml(setup.output.spectra)}};
  for (const auto& [name, values] : scan.axes) settings["vary." + name] = fmt::format("{}", fmt::join(values, ","));
  if (!scan.averages) return settings;
  settings["time.average_after"] = to_toml(setup.average_after);
  settings["output.trace_every"] = to_toml(setup.output.trace_every);
  return settings;
}

void save_cases(const Scan& scan, Study& study) {
  Array table(DType::float64, {std::ssize(scan.members), scan.probe.width(), saved_numbers});
  std::vector<std::string> failures;
  for (const Member& member : scan.members) {
    auto next = table.values<double>().begin() + std::ssize(failures) * scan.probe.width() * saved_numbers;
    failures.push_back(member.failure);
    for (std::size_t i = 0; i < member.last.size(); ++i) {
      const auto [mean, error, correlation_time, verdict] = scan.averages ? member.averages[i] : TimeAverage();
      next = std::ranges::copy(
                 std::array{member.last[i], mean, error, correlation_time, 1.0 * static_cast<int>(verdict)}, next)
                 .out;
    }
  }
  const std::string record = json_text(study.make_record({{"stopped_because", still_running}, {"failures", failures}}));
  // Or the same command, without --overwrite, would not be allowed to go on.
  if (study.options().overwrite)
    study.folder().remove({Output::scan_plot, Output::scan_table, Output::scan_profile_trace, Output::scan_record});
  io::write_npz(study.folder().path(Output::scan_cases), {{{cases_entry, table}}, {{record_entry, record}}});
}

void take_up_cases(Scan& scan, const Study& study) try {
  const Array table = io::read_array(study.folder().path(Output::scan_cases), cases_entry);
  const std::vector<std::string> failures = Json::parse(record_in(study.folder(), Output::scan_cases)).at("failures");
  if (failures.size() > scan.points.size() ||
      table.shape() != Shape{std::ssize(failures), scan.probe.width(), saved_numbers})
    throw Error("its shape is wrong");
  for (const double* next = table.values<double>().data(); const std::string& failure : failures) {
    Member& member = scan.members.emplace_back(Member{failure});
    for (std::int64_t i = 0; i < scan.probe.width(); ++i, next += saved_numbers) {
      member.last.push_back(next[0]);
      const Verdict verdict = next[4] == 0 ? Verdict::settled : next[4] == 1 ? Verdict::too_short : Verdict::drifting;
      member.averages.push_back({next[1], next[2], next[3], verdict});
    }
  }
  study.reporter().note(
      fmt::format("continuing after {}; --overwrite would start again", counted(std::ssize(failures), "case")));
} catch (const std::exception& error) {
  throw InputError(fmt::format("{} is damaged ({}); --overwrite starts again",
                               study.folder().path(Output::scan_cases).string(), error.what()));
}

void warn_of_doubts(const Scan& scan, const Study& study, const Ensemble& ensemble) {
  std::int64_t failed = 0;
  std::int64_t unsettled = 0;
  const auto count = std::ssize(study.setup().model.system.diagnostics);
  for (std::size_t index = 0; index < scan.members.size(); ++index) {
    const Member& member = scan.members[index];
    if (!member.failure.empty() && ++failed <= most_warnings)
      study.reporter().warn(
          fmt::format("the case with {} failed: {}", ensemble.flags_for(scan.points[index]), member.failure));
    if (!member.failure.empty() || !scan.averages) continue;
    unsettled += std::ranges::count(member.averages.begin(), member.averages.begin() + count, Verdict::settled,
                                    &TimeAverage::verdict) < count
                     ? 1
                     : 0;
  }
  if (failed > most_warnings)
    study.reporter().warn(fmt::format("{} more failed", counted(failed - most_warnings, "case")));
  if (unsettled == 0) return;
  study.reporter().warn(
      fmt::format("in {} of {}, an average still drifts or its window is too short, so its error means little\nraise "
                  "{}, and perhaps time.average_after",
                  unsettled, counted(std::ssize(scan.members), "case"), to_toml(study.setup().steps_key)));
}

void run_cases(Scan& scan, Study& study, const std::vector<Input>& inputs) {
  const Stoppable stoppable(study.reporter(), study.folder().lock(), [&] {
    return study.folder().has(Output::scan_cases) ? "; the same command goes on from the cases that are saved"
                                                  : "; nothing was written";
  });
  if (study.standing() == Standing::unfinished) on_each_rank([&] { take_up_cases(scan, study); });
  const std::int64_t count = std::ssize(scan.points);
  const Ensemble ensemble(study, inputs, scan.probe, scan.averages ? study.setup().output.trace_every : 0, count);
  study.reporter().note(
      fmt::format("scan: {}, {} at a time", counted(count, "case"), std::min(count, ensemble.round_size())));
  SavePace pace(study.setup().output.restart_seconds);
  std::int64_t done = std::ssize(scan.members);
  for (ProgressMeter progress(study.reporter(), "case", done, count); done < count; progress.update(done)) {
    const bool stops = study.reporter().should_stop();
    if (done > 0 && (stops || from_lead(pace.is_due()))) on_lead([&] { pace.time([&] { save_cases(scan, study); }); });
    if (stops) stoppable.stop();
    const std::span round = std::span(scan.points).subspan(done, std::min(count - done, ensemble.round_size()));
    scan.members = joined(std::move(scan.members), ensemble.run(round));
    done = std::ssize(scan.members);
  }
  warn_of_doubts(scan, study, ensemble);
}

void write_scan(const Scan& scan, const io::Table& table, Study& study) {
  Json results = scan_json(scan);
  results.update(costs_json(study.costs()));
  // The saved cases go last, so a kill in between leaves a scan that the same command completes.
  save_cases(scan, study);
  write_json(study.folder().path(Output::scan_record), study.make_record(results));
  io::write_table(study.folder().path(Output::scan_table), table);
  draw_scan(scan, study);
  study.folder().remove({Output::scan_cases});
}

std::vector<Range> ranges_of(const std::vector<ScanAxis>& axes, const Setup& setup) {
  std::vector<Range> ranges;
  for (const Input& input : inputs_for(axes, setup)) {
    const auto [least, most] = std::ranges::minmax(axes[ranges.size()].values);
    ranges.push_back({input, least, most});
  }
  return ranges;
}

ScanResult scan_case(const Case& subject, const std::vector<ScanAxis>& axes, const Options& options,
                     Reporter& reporter) {
  if (options.resume) throw InputError("scan takes no --resume: the same call goes on with one that was stopped");
  Study study(for_ranges(subject, ranges_of(axes, subject.setup())), options, Use::ensemble, reporter);
  const Setup& setup = study.setup();
  const std::vector<Input> inputs = inputs_for(axes, setup);
  study.vary(inputs);
  Scan scan{axes, Probe(setup), setup.averages};
  scan.points = combinations_of(axes, scan.probe.width());
  expect_possible(scan, study, inputs);
  study.begin({Output::scan_cases, Output::scan_plot, Output::scan_table, Output::scan_record},
              Output::scan_profile_trace, settings_of(scan, setup));

  run_cases(scan, study, inputs);
  if (std::ranges::none_of(scan.members, &std::string::empty, &Member::failure)) {
    study.folder().remove({Output::scan_cases});
    throw Error("every case of the scan failed, so nothing was written");
  }
  io::Table table = table_of(scan);
  table.attributes = {{"title", setup.model.system.title}, {"deck", setup.resolved_deck}};
  on_lead([&] { write_scan(scan, table, study); });

  ScanResult result{study.conclude(scan_text(scan))};
  for (const auto& [name, long_name, values] : table.coordinates) result.variables[name] = {{name}, packed(values)};
  for (const io::TableVariable& each : table.variables)
    result.variables[each.name] = {each.axes, Array(table.shape_of(each), each.values)};
  for (const Member& member : scan.members) result.failures.push_back(member.failure);
  return result;
}

}  // namespace
}  // namespace wholestep::workflows

namespace wholestep {

ScanAxis parse_scan_axis(const std::string& text) {
  const std::string context = "--vary " + text;
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0)
    throw InputError(context + " must be NAME=A,B,C, or NAME=FIRST:LAST:COUNT for evenly spaced values");
  ScanAxis axis{text.substr(0, equals)};
  const std::string list = text.substr(equals + 1);
  if (list.find(':') == std::string::npos) return {axis.name, workflows::numbers_in(list, ',', context)};
  const std::vector<double> range = workflows::numbers_in(list, ':', context);
  if (range.size() != 3 || range[2] != std::floor(range[2]) || range[2] < 2 || range[2] > workflows::most_cases)
    throw InputError(fmt::format("{} must be NAME=FIRST:LAST:COUNT, with a whole count from 2 to {}", context,
                                 workflows::most_cases));
  // Through 15 digits, so that 0.1:0.5:5 has the 0.3 that a user would select by.
  for (int i = 0; i < range[2]; ++i)
    axis.values.push_back(
        workflows::numbers_in(fmt::format("{:.15g}", std::lerp(range[0], range[1], i / (range[2] - 1))), ',', context)
            .front());
  return axis;
}

ScanResult parameter_scan(const Case& subject, const std::vector<ScanAxis>& axes, const Options& options,
                          const Observer& observer) {
  return workflows::on_a_device_that_works(options, observer, std::bind_front(workflows::scan_case, subject, axes));
}

}  // namespace wholestep
