#include "frontends/workflows/study/search_space.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace wholestep::workflows {
namespace {

void expect_within_bounds(const Unknown& unknown, std::span<const double> start) {
  const auto [least, most] = std::ranges::minmax(start);
  if (least >= unknown.lower && most <= unknown.upper) return;
  const bool below = least < unknown.lower;
  throw InputError(fmt::format("{} has a {} of {}, but the deck's {}, which the fit starts from, {} {}",
                               unknown.context, below ? "min" : "max", below ? unknown.lower : unknown.upper,
                               unknown.input.name, start.size() == 1 ? "is" : "reaches", below ? least : most));
}

/// The deck's word for it, or the rms of the start, or the larger bound, or 1: the first that says anything.
double typical_size(const Unknown& unknown, std::span<const double> start) {
  if (unknown.scale) return *unknown.scale;
  if (const double norm = norm_of(start); norm > 0) return norm / std::sqrt(start.size());
  const auto size_of = [](double bound) { return std::isfinite(bound) ? std::abs(bound) : 0; };
  const double larger_bound = std::max(size_of(unknown.lower), size_of(unknown.upper));
  return larger_bound > 0 ? larger_bound : 1;
}

/// Adam moves every coordinate by about its learning rate. The other methods measure a step by its 2-norm, in which a
/// whole field should count as much as one parameter.
double scale_of(const Unknown& unknown, std::span<const double> start, const std::string& method) {
  return typical_size(unknown, start) * (method.starts_with("adam") ? 1 : std::sqrt(start.size()));
}

}  // namespace

SearchSpace::SearchSpace(const FitPlan& plan, const Conditions& conditions) {
  Tensors scales;
  Tensors lower;
  Tensors upper;
  const Tensor point = point_of(conditions, plan.inputs());
  const Tensors starts = unpack(point, plan.inputs());
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const Unknown& unknown = plan.unknowns[i];
    const Array& start = starts[i].array();
    expect_within_bounds(unknown, start.values<double>());
    scales.push_back(full(start.shape(), scale_of(unknown, start.values<double>(), plan.method)));
    lower.push_back(full(start.shape(), unknown.lower));
    upper.push_back(full(start.shape(), unknown.upper));
  }
  scales_ = pack(scales);
  start_ = point / scales_;
  lower_ = pack(lower);
  upper_ = pack(upper);
}

Response SearchSpace::rescaled(const Response& response) const {
  return [response, scales = scales_](const Tensor& coordinates, const Conditions& conditions) {
    return response(coordinates * scales, conditions);
  };
}

Tensor SearchSpace::point_at(const Tensor& coordinates) const {
  const auto [lowest, highest] = bounds();
  return where(coordinates <= *lowest, lower_, where(coordinates >= *highest, upper_, coordinates * scales_));
}

}  // namespace wholestep::workflows
