#include "frontends/workflows/run/probe.h"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

namespace wholestep::workflows {
namespace {

/// A sample costs about as much as a step.
constexpr std::int64_t usual_trace_every = 10;

double least_wavenumber(const Axis& axis) { return 2 * std::numbers::pi / axis.length; }

/// Nothing, if the key holds anything else.
std::optional<bool> truth_in(const Key& key) try { return key.given() && key.boolean(); } catch (const InputError&) {
  return std::nullopt;
}

// A system does not say where it is periodic. One that has walls has cell centres for its points, or follows a field.
std::vector<std::string> read_spectra(const Key& key, const Model& model) {
  const std::vector<Axis>& axes = model.axes();
  const std::optional<bool> along_all = truth_in(key);
  if (!along_all) return key.some_of(names_of(axes));
  if (!*along_all) return {};
  const auto has_cells = [](const Axis& axis) { return axis.size > 1 && axis.shift != 0; };
  if (!model.is_periodic && (model.make_cuts || std::ranges::any_of(axes, has_cells))) {
    key.refuse(fmt::format("is true, but this model need not be periodic; list the axes that are, as in [\"{}\"]",
                           axes.back().name));
  }
  return names_of(axes);
}

}  // namespace

// A resolved deck states no default for these, since a key that is given asks for more than one that is not.
void read_sampling(Config& deck, Setup& setup) {
  const Key after = deck["time"]["average_after"];
  const Key every = deck["output"]["trace_every"];
  OutputPlan& plan = setup.output;
  if (after.given()) setup.average_after = after.integer(0, max_steps);
  plan.spectra = read_spectra(deck["output"]["spectra"], setup.model);
  if (every.given()) {
    plan.trace_every = every.integer(plan.spectra.empty() ? 0 : 1, max_steps);
  } else if (after.given() || !plan.spectra.empty()) {
    plan.trace_every = plan.every > 0 ? std::min(plan.every, usual_trace_every) : usual_trace_every;
  }
  if (setup.model.diagnostics().empty() && setup.model.system.profiles.empty() && plan.spectra.empty())
    plan.trace_every = 0;
  setup.averages = after.given() && plan.trace_every > 0;
}

Probe::Probe(const Setup& setup) : axes_(setup.model.axes()) {
  const System& system = setup.model.system;
  for (const auto& [name, long_name] : setup.model.diagnostics())
    add({gauges_.size() < system.diagnostics.size() ? Gauge::Kind::diagnostic : Gauge::Kind::counter, name, long_name});
  for (const Profile& each : system.profiles)
    add({Gauge::Kind::profile, each.name, each.name, each.axes, system.domain.shape_of(each)});
  for (const Axis& axis : axes_) {
    const auto lies_along = [&](const Gauge& gauge) { return std::ranges::count(gauge.axes, axis.name) > 0; };
    if (std::ranges::any_of(gauges_, lies_along)) coordinates_.push_back({axis.name, axis.name, axis.points()});
  }
  add_spectra(setup);
}

void Probe::add(Gauge gauge) {
  gauge.offset = width();
  gauges_.push_back(std::move(gauge));
}

// The shells are as thick as the coarsest spacing of the modes, so that none is empty, and reach the furthest corner.
void Probe::add_spectra(const Setup& setup) {
  double furthest = 0;
  for (int i = 0; i < std::ssize(axes_); ++i) {
    if (axes_[i].size == 1 || std::ranges::count(setup.output.spectra, axes_[i].name) == 0) continue;
    transformed_.push_back(i);
    thickness_ = std::max(thickness_, least_wavenumber(axes_[i]));
    furthest = std::hypot(furthest, std::floor(axes_[i].size / 2.0) * least_wavenumber(axes_[i]));
  }
  if (transformed_.empty()) return;
  shells_ = std::llround(furthest / thickness_) + 1;
  std::vector<double>& points = coordinates_.emplace_back(io::Coordinate{wavenumber_name, wavenumber_name}).values;
  for (std::int64_t shell = 0; shell < shells_; ++shell) points.push_back(shell * thickness_);

  const System& system = setup.model.system;
  const std::vector<Quantity> fields = system.all_fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (i < system.fields.size() && !system.fields[i].evolves) continue;
    fields_.push_back(i);
    add({Gauge::Kind::spectrum,
         "spectrum_" + fields[i].name,
         "spectrum of " + fields[i].long_name,
         {wavenumber_name},
         {shells_}});
  }
}

std::vector<double> Probe::points_along(const std::string& axis) const {
  const auto found = std::ranges::find(coordinates_, axis, &io::Coordinate::name);
  return found == coordinates_.end() ? std::vector<double>() : found->values;
}

Tensor Probe::operator()(const Evolution& evolution, const Tensors& state, const Tensors& parameters) const {
  Tensors parts = joined(evolution.diagnostics(state, parameters), evolution.profiles(state, parameters));
  const Tensors fields = fields_.empty() ? Tensors() : evolution.fields(state, parameters);
  for (const std::size_t index : fields_) parts.push_back(spectrum_of(fields[index]));
  return pack(parts);
}

// Each shell has its modes' share of the mean square, so by Parseval's theorem the shells add up to that.
Tensor Probe::spectrum_of(const Tensor& field) const {
  const Label label("spectra");
  const int halved = transformed_.back();
  Tensor modes = rfft(field, halved);
  Tensor k_squared = 0.0;
  Tensor weights = 1.0;
  for (const int axis : transformed_) {
    if (axis != halved) modes = fft(modes, axis);
    Shape along(axes_.size(), 1);
    along[axis] = modes.shape()[axis];
    const Tensor index = reshape(arange(along[axis], DType::float64), along);
    const auto size = static_cast<double>(axes_[axis].size);
    k_squared = k_squared + square(minimum(index, size - index) * least_wavenumber(axes_[axis]));
    weights = weights / (size * size);
    if (axis == halved) weights = where((index == 0) | (2 * index == size), weights, 2 * weights);
  }
  Tensor power = square(astype(real(modes), DType::float64)) + square(astype(imag(modes), DType::float64));
  for (int axis = 0; axis < std::ssize(axes_); ++axis) {
    if (std::ranges::count(transformed_, axis) == 0) power = mean(power, axis, true);
  }
  const Tensor shells = astype(round(sqrt(k_squared) / thickness_), DType::int64);
  return segment_sum(reshape(weights * power, {-1}), reshape(shells, {-1}), shells_, 0, Indices::clip);
}

}  // namespace wholestep::workflows
