#include "frontends/workflows/study/pictures.h"

#include <fmt/core.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "frontends/io/chart.h"
#include "frontends/workflows/output/illustrator.h"

namespace wholestep::workflows {
namespace {

constexpr int most_bins = 40;
/// A Gaussian is drawn to this many sigmas on either side, in so many pieces.
constexpr double gaussian_reach = 3.5;
constexpr int gaussian_pieces = 140;

void write_numbers_and_fields(const Study& study, const std::string& subject, Output for_numbers,
                              const std::vector<io::BarChart>& numbers, Output for_fields,
                              const std::vector<LabelledField>& fields) {
  const std::string title = fmt::format("{}: {}", study.setup().name(), subject);
  if (!numbers.empty()) io::write_bar_plot(study.folder().path(for_numbers), title, numbers);
  if (!fields.empty()) Illustrator(study.setup().model).write(study.folder().path(for_fields), title, fields);
}

/// A target and its result share their colours, so that the eye can compare them.
std::vector<LabelledField> comparison_of(const std::string& name, const Tensor& target, const Tensor& result) {
  const Array both = pack({target, result}).array();
  const auto [least, most] = std::ranges::minmax(both.values<double>());
  return {{name + ", target", target.array(), io::Interval{least, most}},
          {name + ", result", result.array(), io::Interval{least, most}},
          {"result − target", (result - target).array()}};
}

/// As a probability density. The samples must not all be equal.
io::Curve histogram_of(const std::vector<double>& samples) {
  const auto [least, most] = std::ranges::minmax(samples);
  const auto count = static_cast<double>(samples.size());
  const int bins = std::min(static_cast<int>(std::ceil(std::sqrt(count))), most_bins);
  const double width = (most - least) / bins;
  std::vector<double> densities(bins);
  for (const double sample : samples) {
    densities[std::min(static_cast<int>((sample - least) / (most - least) * bins), bins - 1)] += 1 / (count * width);
  }
  io::Curve curve{.label = fmt::format("{} samples", samples.size()), .x = {least}, .y = {0}};
  for (int bin = 0; bin < bins; ++bin) {
    curve.x.insert(curve.x.end(), {least + bin * width, least + (bin + 1) * width});
    curve.y.insert(curve.y.end(), 2, densities[bin]);
  }
  curve.x.push_back(most);
  curve.y.push_back(0);
  curve.lower.resize(curve.x.size());
  curve.upper = curve.y;
  return curve;
}

io::Curve gaussian(double mean, double sigma) {
  io::Curve curve{.label = "linear estimate"};
  for (int i = 0; i <= gaussian_pieces; ++i) {
    const double sigmas = gaussian_reach * (2.0 * i / gaussian_pieces - 1);
    curve.x.push_back(mean + sigmas * sigma);
    curve.y.push_back(std::exp(-sigmas * sigmas / 2) / (sigma * std::sqrt(2 * std::numbers::pi)));
  }
  return curve;
}

io::Chart distribution_of(const std::string& name, const Spread& spread) {
  io::Chart chart{.x_label = name, .y_label = "probability density"};
  if (spread.sampled.sigma > 0) chart.curves.push_back(histogram_of(spread.samples));
  if (spread.linear_sigma > 0) chart.curves.push_back(gaussian(spread.value, spread.linear_sigma));
  return chart;
}

/// The profile between its bands, and then the widths of those, which are easier to compare on their own.
std::vector<io::Chart> charts_of_profile(const Uncertainty& profile, const Axis& axis) {
  const std::string& name = profile.objective.name;
  io::Chart bands{axis.name, name, {{"sampled mean ± σ", axis.points()}, {"value ± linear σ", axis.points()}}};
  io::Chart widths{axis.name, "σ of " + name, {{"sampled", axis.points()}, {"linear", axis.points()}}};
  const auto add = [&](std::size_t curve, double centre, double sigma) {
    bands.curves[curve].y.push_back(centre);
    bands.curves[curve].lower.push_back(centre - sigma);
    bands.curves[curve].upper.push_back(centre + sigma);
    widths.curves[curve].y.push_back(sigma);
  };
  for (const Spread& spread : profile.spreads) {
    add(0, spread.sampled.mean, spread.sampled.sigma);
    add(1, spread.value, spread.linear_sigma);
  }
  if (!profile.has_linear_estimate()) {
    bands.curves.pop_back();
    widths.curves.pop_back();
  }
  return {bands, widths};
}

}  // namespace

void draw_gradient(const Study& study, const std::string& objective, const std::vector<Input>& inputs,
                   const Tensors& derivatives) {
  io::BarChart plain{"derivative"};
  // Derivatives by numbers in different units cannot be compared, and these can.
  io::BarChart relative{"change for a rise of 1%"};
  std::vector<LabelledField> fields;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].is_field()) {
      fields.push_back({"by the initial " + inputs[i].name, derivatives[i].array()});
      continue;
    }
    plain.bars.push_back({inputs[i].name, derivatives[i].item()});
    relative.bars.push_back({inputs[i].name, derivatives[i].item() * inputs[i].number.formula.evaluate().item() / 100});
  }
  write_numbers_and_fields(study, "derivatives of " + objective, Output::gradient_plot,
                           plain.bars.empty() ? std::vector<io::BarChart>() : std::vector{plain, relative},
                           Output::gradient_field_plot, fields);
}

void add_point(io::Curve& curve, double x, const TimeAverage& average) {
  curve.x.push_back(x);
  curve.y.push_back(average.mean);
  curve.lower.push_back(average.mean - average.error);
  curve.upper.push_back(average.mean + average.error);
}

void draw_sensitivity(const Study& study, const GradientPlan& plan, const Sensitivity& found) {
  std::vector<io::Chart> charts;
  for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
    const io::Curve& runs = found.responses[i];
    const auto [slope, error, step] = found.slopes[i];
    const double x = estimate_from(runs.x).mean;
    const double y = estimate_from(runs.y).mean;
    io::Curve line{fmt::format("slope {:.4g} ± {:.2g}", slope, error)};
    for (const double at : {runs.x.front(), x, runs.x.back()})
      add_point(line, at, {y + slope * (at - x), error * (at - x)});
    charts.push_back({plan.inputs[i].name, plan.objective, {line, runs}});
  }
  io::write_chart_plot(study.folder().path(Output::gradient_plot), study.setup().name() + ": an ensemble of runs",
                       charts);
}

void draw_targets(const Study& study, const std::vector<Array>& targets, const Tensors& results, const Tensors& found) {
  std::vector<io::BarChart> numbers;
  std::vector<LabelledField> fields;
  std::vector<io::Chart> profiles;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const Observable& observable = study.setup().fit->targets[i].observable;
    if (observable.shape.empty()) {
      numbers.push_back({observable.name, {{"target", targets[i].item()}, {"result", results[i].item()}}});
    } else if (observable.kind == Observable::Kind::last_field) {
      fields = joined(std::move(fields), comparison_of(observable.name, targets[i], results[i]));
    } else if (observable.axes.size() == 1) {
      const auto curve = [&](const std::string& label, const Array& values) {
        return io::Curve{
            label, observable.axes[0].points(), {values.values<double>().begin(), values.values<double>().end()}};
      };
      profiles.push_back({observable.axes[0].name,
                          observable.name,
                          {curve("target", targets[i]), curve("result", results[i].array())}});
    }
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Input& input = study.setup().fit->unknowns[i].input;
    if (input.is_field()) fields.push_back({input.name + ", found", found[i].array()});
  }
  if (!profiles.empty()) {
    io::write_chart_plot(study.folder().path(Output::fit_profile_plot),
                         study.setup().name() + ": the fit beside its targets", profiles);
  }
  write_numbers_and_fields(study, "the fit beside its targets", Output::fit_target_plot, numbers,
                           Output::fit_field_plot, fields);
}

void draw_uncertainties(const Study& study, const std::vector<Uncertainty>& uncertainties) {
  std::vector<io::Chart> profiles;
  std::vector<io::Chart> distributions;
  for (const Uncertainty& uncertainty : uncertainties) {
    if (uncertainty.objective.axes.size() == 1) {
      profiles = joined(std::move(profiles), charts_of_profile(uncertainty, uncertainty.objective.axes.front()));
    } else if (!uncertainty.is_profile()) {
      distributions.push_back(distribution_of(uncertainty.objective.name, uncertainty.spreads.front()));
    }
  }
  if (profiles.empty() && distributions.empty()) return;
  io::write_chart_plot(study.folder().path(Output::uq_plot), study.setup().name() + ": uncertainty",
                       joined(profiles, distributions));
}

}  // namespace wholestep::workflows
