#include "frontends/cli/study/fit_record.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontends/cli/console.h"
#include "frontends/io/npz.h"
#include "frontends/io/plot.h"

namespace wholestep::cli {

void FitRecord::add_evaluation(const Tensor& coordinates, double loss, const Tensors& diagnostics) {
  const std::scoped_lock lock(mutex_);
  ++evaluations_;
  if (loss < best_.loss) best_ = {coordinates, loss, diagnostics};
}

void FitRecord::add_iteration(double loss) {
  const std::scoped_lock lock(mutex_);
  if (!std::isfinite(best_.loss)) return;
  losses_.push_back(loss);
  // Numbers come before fields, and this spares converting a whole field at every iteration.
  const std::vector<Input>& inputs = influence_.inputs();
  for (std::size_t i = 0; i < inputs.size() && !inputs[i].is_field(); ++i) {
    paths_[inputs[i].name].push_back(best_.coordinates.array().values<double>()[i] * space_.scale(i));
  }
}

bool FitRecord::has_result() const {
  const std::scoped_lock lock(mutex_);
  return !losses_.empty();
}

double FitRecord::best_loss() const {
  const std::scoped_lock lock(mutex_);
  return best_.loss;
}

Tensor FitRecord::best_point() const {
  const std::scoped_lock lock(mutex_);
  return space_.point_at(best_.coordinates);
}

std::int64_t FitRecord::evaluations() const {
  const std::scoped_lock lock(mutex_);
  return evaluations_;
}

void FitRecord::write(std::string_view stopped_because, const Json& more) const {
  const std::scoped_lock lock(mutex_);
  Json json = results(stopped_because);
  json.update(more);
  study_.folder().remove({Output::fit_target_plot, Output::fit_field_plot});
  write_json(study_.folder().path(Output::fit_record), record_of(study_.setup(), study_.provenance(), json));
  write_values();
  write_plot();
}

Tensors FitRecord::best_values() const {
  const Tensor point = space_.point_at(best_.coordinates);
  Conditions wide = study_.conditions();
  for (Tensor& field : wide.fields) field = astype(field, DType::float64);
  return unpack(point_of(influence_.moved_to(point, wide), influence_.inputs()), influence_.inputs());
}

Json FitRecord::derived_values() const {
  const Numbers numbers = influence_.numbers_at(space_.point_at(best_.coordinates));
  Json values = Json::object();
  for (const Input& follower : influence_.followers()) {
    values[follower.name] = follower.number.formula.evaluate({}, numbers).item();
  }
  return values;
}

Json FitRecord::results(std::string_view stopped_because) const {
  const Tensors values = best_values();
  Json parameters = Json::object();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Input& input = plan().unknowns[i].input;
    if (!input.is_field()) parameters[input.name] = values[i].item();
  }
  return {{"parameters", parameters},
          {"derived", derived_values()},
          {"best_loss", best_.loss},
          {"diagnostics", diagnostics_json(best_.diagnostics, study_.setup().model)},
          {"stopped_because", stopped_because},
          {"method", plan().method},
          {"iterations", losses_.size() - 1},
          {"evaluations", evaluations_},
          {"loss", losses_}};
}

void FitRecord::write_values() const {
  const Tensors values = best_values();
  io::Npz content;
  for (std::size_t i = 0; i < values.size(); ++i) content.arrays[plan().unknowns[i].input.name] = values[i].array();
  io::write_npz(study_.folder().path(Output::fit_values), content);
}

void FitRecord::write_plot() const {
  std::vector<double> iterations(losses_.size());
  std::iota(iterations.begin(), iterations.end(), 0);
  std::vector<io::Trace> traces{{"loss", losses_}};
  // A perfect fit would cost the plot its logarithmic scale, so it leaves a gap instead.
  if (losses_.front() > 0) std::ranges::replace(traces.front().values, 0.0, std::nan(""));
  for (const auto& [name, path] : paths_) traces.push_back({name + ", best so far", path});
  io::write_trace_plot(study_.folder().path(Output::fit_plot),
                       fmt::format("{}: fit by {}", study_.setup().name, plan().method), "iteration", iterations,
                       traces);
}

std::string FitRecord::text(std::string_view stopped_because) const {
  const std::scoped_lock lock(mutex_);
  std::string lines =
      fmt::format("loss {:.4g}, from {:.4g} in {} and {}; stopped: {}\n", best_.loss, losses_.front(),
                  counted(losses_.size() - 1, "iteration"), counted(evaluations_, "evaluation"), stopped_because);
  const Tensors values = best_values();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Unknown& unknown = plan().unknowns[i];
    const auto [least, most] = std::ranges::minmax(values[i].array().values<double>());
    const std::string value =
        values[i].ndim() == 0 ? fmt::format("{: .10g}", least) : fmt::format(" from {:.4g} to {:.4g}", least, most);
    const bool bounded = least == unknown.lower || most == unknown.upper;
    lines += fmt::format("  {:<16}{}{}\n", unknown.input.name, value, bounded ? "  (at a bound)" : "");
  }
  const Json derived = derived_values();
  for (const auto& [name, value] : derived.items()) {
    lines += fmt::format("  {:<16}{: .10g}  (derived)\n", name, value.get<double>());
  }
  return lines;
}

}  // namespace wholestep::cli
