#include "frontends/workflows/study/scan_results.h"

#include <fmt/format.h>

#include <cmath>

#include "frontends/workflows/run/pictures.h"
#include "frontends/workflows/study/pictures.h"

namespace wholestep::workflows {
namespace {

/// There are no more colours.
constexpr std::size_t most_curves = 6;
/// Values that span this factor get a logarithmic axis.
constexpr double wide_span = 30;

/// Of one gauge, in each case in turn.
template <class Item>
std::vector<Item> gathered(const Scan& scan, const Gauge& gauge, std::vector<Item> Member::* part,
                           const Item& missing) {
  std::vector<Item> all;
  for (const Member& member : scan.members) {
    if (member.failure.empty()) {
      std::ranges::copy(gauge.part_of(member.*part), std::back_inserter(all));
    } else {
      all.insert(all.end(), count_of(gauge.shape), missing);
    }
  }
  return all;
}

std::vector<TimeAverage> averages_in(const Scan& scan, const Gauge& gauge) {
  return gathered(scan, gauge, &Member::averages, {std::nan(""), std::nan(""), std::nan(""), Verdict::too_short});
}

/// What stands for a gauge in each case: its average if there is one, and otherwise its last value.
std::vector<TimeAverage> shown_of(const Scan& scan, const Gauge& gauge) {
  if (scan.averages) return averages_in(scan, gauge);
  std::vector<TimeAverage> shown;
  for (const double value : gathered(scan, gauge, &Member::last, std::nan(""))) shown.push_back({value, std::nan("")});
  return shown;
}

/// The first, the last, and others evenly between.
template <class Item>
std::vector<Item> thinned(const std::vector<Item>& all) {
  if (all.size() <= most_curves) return all;
  std::vector<Item> some;
  for (std::size_t i = 0; i < most_curves; ++i) some.push_back(all[i * (all.size() - 1) / (most_curves - 1)]);
  return some;
}

std::string label_without(const Scan& scan, std::size_t index, std::optional<std::size_t> left_out) {
  std::vector<std::string> parts;
  for (std::size_t axis = 0; axis < scan.axes.size(); ++axis) {
    if (axis != left_out) parts.push_back(fmt::format("{} = {:g}", scan.axes[axis].name, scan.points[index][axis]));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

io::Chart chart_of_diagnostic(const Scan& scan, const Gauge& gauge) {
  const auto longest = std::ranges::max_element(scan.axes, {}, [](const ScanAxis& axis) { return axis.values.size(); });
  const std::size_t along = longest - scan.axes.begin();
  std::map<Point, std::map<double, std::size_t>> lines;
  for (std::size_t index = 0; index < scan.points.size(); ++index) {
    if (!scan.members[index].failure.empty()) continue;
    Point others = scan.points[index];
    others[along] = 0;
    lines[others][scan.points[index][along]] = index;
  }
  const std::vector<TimeAverage> shown = shown_of(scan, gauge);
  std::vector<io::Curve> curves;
  for (const auto& [others, line] : lines) {
    curves.push_back({.label = label_without(scan, line.begin()->second, along), .marked = true});
    for (const auto& [x, index] : line) add_point(curves.back(), x, shown[index]);
  }
  const auto [least, most] = std::ranges::minmax(longest->values);
  return {longest->name, gauge.long_name, thinned(curves), least > 0 && most >= wide_span * least};
}

io::Chart chart_of_profile(const Scan& scan, const Gauge& gauge, DType precision) {
  std::vector<std::size_t> sound;
  for (std::size_t index = 0; index < scan.members.size(); ++index) {
    if (scan.members[index].failure.empty()) sound.push_back(index);
  }
  const std::vector<double> values = column_of(shown_of(scan, gauge), &TimeAverage::mean);
  const std::vector<double> points = scan.probe.points_along(gauge.axes.front());
  io::Chart chart = chart_for(gauge);
  for (const std::size_t index : thinned(sound))
    add_curve(chart, scan.label_of(index), points, std::span(values).subspan(index * points.size(), points.size()), {},
              precision);
  return chart;
}

std::string cell_for(const Scan& scan, const Member& member, const Gauge& gauge) {
  if (!member.failure.empty()) return " failed";
  if (!scan.averages) return fmt::format("{: .8g}", member.last[gauge.offset]);
  const TimeAverage& average = member.averages[gauge.offset];
  return with_error(average.mean, average.error) + (average.verdict == Verdict::settled ? "" : " ?");
}

}  // namespace

std::string Scan::label_of(std::size_t index) const { return label_without(*this, index, std::nullopt); }

io::Table table_of(const Scan& scan) {
  io::Table table;
  for (const auto& [name, values] : scan.axes) table.coordinates.push_back({name, name, values});
  table.coordinates = joined(table.coordinates, scan.probe.coordinates());
  const std::vector<std::string> axes = names_of(scan.axes);
  table.variables.push_back({"failed", "1 where the run failed", axes});
  for (const Member& member : scan.members) table.variables.back().values.push_back(member.failure.empty() ? 0 : 1);
  for (const Gauge& gauge : scan.probe.gauges()) {
    table.variables.push_back(
        {gauge.name, gauge.long_name, joined(axes, gauge.axes), gathered(scan, gauge, &Member::last, std::nan(""))});
    if (!scan.averages || gauge.kind == Gauge::Kind::counter) continue;
    const std::vector<TimeAverage> averages = averages_in(scan, gauge);
    add_average(table, gauge, axes, averages);
    if (!gauge.shape.empty()) continue;
    table.variables.push_back(
        {"average_" + gauge.name + "_settled", "0 where it drifts, or the window is too short", axes});
    for (const TimeAverage& each : averages)
      table.variables.back().values.push_back(each.verdict == Verdict::settled ? 1 : 0);
  }
  return table;
}

Json scan_json(const Scan& scan) {
  Json cases = Json::array();
  for (std::size_t index = 0; const Member& member : scan.members) {
    Json& entry = cases.emplace_back();
    for (std::size_t axis = 0; axis < scan.axes.size(); ++axis)
      entry["parameters"][scan.axes[axis].name] = scan.points[index][axis];
    ++index;
    if (!member.failure.empty()) entry["error"] = member.failure;
    for (const Gauge& gauge : scan.probe.gauges()) {
      if (!member.failure.empty() || !gauge.shape.empty()) continue;
      entry["diagnostics"][gauge.name] = member.last[gauge.offset];
      if (scan.averages && gauge.kind == Gauge::Kind::diagnostic)
        entry["averages"][gauge.name] = average_json(member.averages[gauge.offset]);
    }
  }
  return {{"cases", cases}};
}

std::string scan_text(const Scan& scan) {
  std::vector<std::string> lines(scan.members.size() + 1);
  const auto add_column = [&](const std::string& heading, const auto& cell) {
    const std::size_t width = std::ranges::max(lines, {}, &std::string::size).size();
    for (std::size_t i = 0; i < lines.size(); ++i) {
      lines[i].resize(width > 0 ? width + 2 : 0, ' ');
      lines[i] += i == 0 ? " " + heading : cell(i - 1);
    }
  };
  for (std::size_t axis = 0; axis < scan.axes.size(); ++axis)
    add_column(scan.axes[axis].name, [&](std::size_t i) { return fmt::format("{: g}", scan.points[i][axis]); });
  for (const Gauge& gauge : scan.probe.gauges()) {
    if (gauge.kind != Gauge::Kind::diagnostic) continue;
    add_column(gauge.name, [&](std::size_t i) { return cell_for(scan, scan.members[i], gauge); });
  }
  return fmt::format("{}\n{}\n",
                     scan.averages ? "time averages, with ? where one has not settled" : "after the last step",
                     fmt::join(lines, "\n"));
}

void draw_scan(const Scan& scan, const Study& study) {
  std::vector<io::Chart> charts;
  for (const Gauge& gauge : scan.probe.gauges()) {
    if (gauge.kind == Gauge::Kind::diagnostic) charts.push_back(chart_of_diagnostic(scan, gauge));
    if (gauge.axes.size() == 1) charts.push_back(chart_of_profile(scan, gauge, study.setup().precision));
  }
  if (charts.empty()) return;
  io::write_chart_plot(study.folder().path(Output::scan_plot),
                       study.setup().name() + (scan.averages ? ": time averages" : ": after the last step"), charts);
}

}  // namespace wholestep::workflows
