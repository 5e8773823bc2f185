#include "frontends/workflows/study/sensitivity.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "frontends/workflows/common/text.h"
#include "frontends/workflows/study/ensemble.h"
#include "frontends/workflows/study/pictures.h"

namespace wholestep::workflows {
namespace {

/// Of a step, as shares of the input.
constexpr double least_step = 0.01;
constexpr double most_step = 0.25;

/// The averages at some changes of one input.
struct Responses {
  std::vector<double> changes;
  std::vector<TimeAverage> averages;
};

// The slope is that of a parabola through the averages, by polynomials that are orthogonal on the changes. Its error
// has two parts. The noise of a run is the scatter about a cubic, but no less than the runs find for themselves. The
// bias is how far a cubic would move the slope, beyond twice what noise alone would.
Slope slope_of(const Responses& responses, double step) {
  const std::size_t n = responses.changes.size();
  std::vector<double> residuals = column_of(responses.averages, &TimeAverage::mean);
  const auto dot = [](const auto& a, const auto& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); };
  // Each polynomial has its values at the changes, and then its slope at no change.
  std::vector<std::vector<double>> polynomials;
  std::array<double, 4> slopes{};
  std::array<double, 4> variances{};
  double scatter = 0;
  for (int degree = 0; degree <= 3; ++degree) {
    std::vector<double> next;
    for (const double change : responses.changes) next.push_back(std::pow(change / step, degree));
    next.push_back(degree == 1 ? 1 / step : 0);
    const std::span values = std::span(next).first(n);
    for (const std::vector<double>& earlier : polynomials) {
      const double overlap = dot(values, earlier);
      for (std::size_t i = 0; i <= n; ++i) next[i] -= overlap * earlier[i];
    }
    const double norm = norm_of(values);
    for (double& value : next) value /= norm;
    const double coefficient = dot(values, residuals);
    for (std::size_t i = 0; i < n; ++i) residuals[i] -= coefficient * next[i];
    slopes.at(degree) = coefficient * next.back();
    variances.at(degree) = next.back() * next.back();
    scatter = dot(residuals, residuals) / static_cast<double>(n - 4);
    polynomials.push_back(next);
  }
  const std::vector<double> errors = column_of(responses.averages, &TimeAverage::error);
  const double noise = std::fmax(scatter, dot(errors, errors) / static_cast<double>(n));
  const double bias_squared = std::max(0.0, slopes[3] * slopes[3] - 4 * noise * variances[3]);
  return {slopes[1] + slopes[2], std::sqrt(noise * (variances[1] + variances[2]) + bias_squared), step};
}

class Perturbations {
 public:
  Perturbations(Study& study, const GradientPlan& plan)
      : study_(study),
        plan_(plan),
        runs_(study.setup().grad.runs),
        centre_(point_in(study, plan)),
        stoppable_(study.reporter(), study.folder().lock()),
        ensemble_(study, plan.inputs, Probe(study.setup()), 1, runs_),
        progress_(study.reporter(), "run", 0, 1 + runs_ * std::ssize(plan.inputs)) {}

  Sensitivity carry_out() {
    const Member own = run({centre_}).front();
    Sensitivity found{own.averages.at(plan_.observables.front().index),
                      {own.last.begin(), own.last.begin() + std::ssize(study_.setup().model.diagnostics())}};
    for (std::size_t input = 0; input < centre_.size(); ++input) {
      const double step = step_for(input, found.average);
      Responses responses = responses_to(input, step);
      responses.changes.push_back(0);
      responses.averages.push_back(found.average);
      found.slopes.push_back(slope_of(responses, step));
      found.responses.push_back(curve_of(responses, centre_[input]));
    }
    found.runs = done_;
    for (const Verdict verdict : {Verdict::drifting, Verdict::too_short}) {
      if (2 * std::ranges::count(verdicts_, verdict) < done_) continue;
      const std::string name = study_.setup().model.diagnostics()[plan_.observables.front().index].name;
      study_.reporter().warn("these are the slopes of this window, and perhaps not of the long run: " +
                             doubt_about({name}, verdict, study_.setup()));
    }
    return found;
  }

 private:
  static Point point_in(const Study& study, const GradientPlan& plan) {
    const Array point = point_of(study.conditions(), plan.inputs).array();
    for (std::size_t i = 0; const Input& input : plan.inputs) {
      if (point.values<double>()[i++] != 0 || given_step(study, input)) continue;
      throw Error(
          fmt::format("an ensemble, which a chaotic run needs, must move {0}; but that is zero, and shows no scale\n"
                      "give grad.step.{0}: a change that moves {1} by several times its error",
                      input.name, plan.objective));
    }
    return {point.values<double>().begin(), point.values<double>().end()};
  }

  static std::optional<double> given_step(const Study& study, const Input& input) {
    for (const auto& [other, step] : study.setup().grad.steps) {
      if (other.place() == input.place()) return step;
    }
    return std::nullopt;
  }

  static io::Curve curve_of(const Responses& responses, double centre) {
    io::Curve curve{.label = "runs", .marked = true};
    std::vector<std::size_t> order(responses.changes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t i) { return responses.changes[i]; });
    for (const std::size_t i : order) add_point(curve, centre + responses.changes[i], responses.averages[i]);
    return curve;
  }

  // If the average changes by its own size as the input does, noise spoils the slope as 1 / step and curvature as
  // step². The best step then goes as the cube root of the noise.
  [[nodiscard]] double step_for(std::size_t input, const TimeAverage& own) const {
    if (const std::optional<double> given = given_step(study_, plan_.inputs[input])) return *given;
    const double noise = own.error / std::abs(own.mean) / std::sqrt(runs_);
    return std::abs(centre_[input]) * std::fmax(least_step, std::fmin(0.8 * std::cbrt(noise), most_step));
  }

  [[nodiscard]] Point moved(std::size_t input, double change) const {
    Point point = centre_;
    point[input] += change;
    return point;
  }

  // The changes are Chebyshev's points. No two are equal, so each run takes a course of its own. They keep to one side
  // if the deck would refuse the other.
  Responses responses_to(std::size_t input, double step) {
    const Substitution substitution(study_.setup(), plan_.inputs);
    const auto objection = [&](double change) {
      return substitution.objection_to(packed(moved(input, change)), study_.conditions());
    };
    const double low = objection(-step) ? 0 : -step;
    const double high = objection(step) ? 0 : step;
    if (low == high) {
      throw Error(fmt::format("the run with {} {}\na smaller grad.step.{} may help",
                              ensemble_.flags_for(moved(input, step)), objection(step).value_or(""),
                              plan_.inputs[input].name));
    }
    Responses responses;
    std::vector<Point> points;
    for (std::int64_t i = 0; i < runs_; ++i) {
      const double share = (1 - std::cos(std::numbers::pi * (i + 0.5) / runs_)) / 2;
      responses.changes.push_back(std::lerp(low, high, share));
      points.push_back(moved(input, responses.changes.back()));
    }
    for (const Member& member : run(points))
      responses.averages.push_back(member.averages[plan_.observables.front().index]);
    return responses;
  }

  std::vector<Member> run(const std::vector<Point>& points) {
    std::vector<Member> members;
    while (members.size() < points.size()) {
      stoppable_.stop_if_asked();
      const std::span rest = std::span(points).subspan(members.size());
      for (const Member& member :
           ensemble_.run(rest.first(std::min<std::size_t>(rest.size(), ensemble_.round_size())))) {
        if (!member.failure.empty()) {
          throw Error(fmt::format("the ensemble's run with {} fails: {}{}", ensemble_.flags_for(points[members.size()]),
                                  member.failure,
                                  done_ > 0 ? "\na smaller grad.step, or a shorter time step, may help" : ""));
        }
        members.push_back(member);
        verdicts_.push_back(member.averages[plan_.observables.front().index].verdict);
        progress_.update(++done_);
      }
    }
    return members;
  }

  Study& study_;
  const GradientPlan& plan_;
  std::int64_t runs_;
  Point centre_;
  Stoppable stoppable_;
  Ensemble ensemble_;
  ProgressMeter progress_;
  std::int64_t done_ = 0;
  std::vector<Verdict> verdicts_;
};

}  // namespace

std::optional<std::string> objection_to_ensemble(const GradientPlan& plan) {
  if (plan.objective == misfit_name || !plan.averages())
    return plan.objective + " is not the time average of a diagnostic";
  const auto field = std::ranges::find_if(plan.inputs, &Input::is_field);
  if (field != plan.inputs.end()) return field->name + " is a field, and an ensemble varies only numbers";
  return std::nullopt;
}

Sensitivity find_sensitivity(Study& study, const GradientPlan& plan) {
  study.reporter().note(
      fmt::format("ensemble: {} for each input, and the deck's own", counted(study.setup().grad.runs, "run")));
  return Perturbations(study, plan).carry_out();
}

}  // namespace wholestep::workflows
