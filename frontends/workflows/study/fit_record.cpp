#include "frontends/workflows/study/fit_record.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "frontends/io/npz.h"
#include "frontends/io/plot.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/output/ownership.h"

namespace wholestep::workflows {
namespace {

std::string uncertainty_text(const Tensor& sigma) {
  const std::span<const double> cells = sigma.array().values<double>();
  const auto loose = std::ranges::count_if(cells, [](double cell) { return std::isinf(cell); });
  if (loose > 0)
    return sigma.ndim() == 0 ? "  (not determined)" : fmt::format("  ({} not determined)", counted(loose, "cell"));
  const auto [least, most] = std::ranges::minmax(cells);
  return sigma.ndim() == 0 ? fmt::format(" +- {:.2g}", least) : fmt::format(", +- {:.2g} to {:.2g}", least, most);
}

}  // namespace

FitRecord::FitRecord(Study& study, const SearchSpace& space, const Substitution& substitution)
    : study_(study), space_(space), substitution_(substitution), start_(space.start()) {
  const bool has_values = from_lead(study.folder().has(Output::fit_values));
  if (study.standing() != Standing::unfinished || !has_values) {
    if (!study.options().resume) return;
    throw InputError(fmt::format("--resume: {} holds no fit of this case, with these keys in [fit], to continue",
                                 study.folder().path(Output::fit_record).string()));
  }
  on_each_rank([&] { take_up_earlier(); });
  if (earlier_iterations_ <= plan().iterations) return;
  throw InputError(fmt::format("{} is {}, but the fit to resume has taken {}", iterations_key, plan().iterations,
                               earlier_iterations_));
}

void FitRecord::take_up_earlier() try {
  const Json record = Json::parse(record_in(study_.folder(), Output::fit_record));
  losses_ = record.at("loss").get<std::vector<double>>();
  for (const Input& input : substitution_.inputs()) {
    if (input.is_field()) continue;
    // Where no path was recorded, its end stands for it.
    const std::vector<double> flat(losses_.size(), record.at("parameters").at(input.name));
    paths_[input.name] = record.value("paths", Json::object()).value(input.name, flat);
  }
  evaluations_ = record.at("evaluations");
  earlier_iterations_ = record.at("iterations");

  const io::Npz content = io::read_npz(study_.folder().path(Output::fit_values));
  Tensors values;
  for (const Input& input : substitution_.inputs())
    values.emplace_back(reshape(content.arrays.at(input.name), input.shape));
  // A free field was saved with the change that the free numbers make to it, which the search will add again.
  const Tensor saved = pack(values);
  start_ = space_.coordinates_of(saved - (pack(values_at(saved)) - saved));
} catch (const std::exception& error) {
  throw InputError(fmt::format("the unfinished fit in {} is damaged ({}); --overwrite starts it again",
                               study_.folder().path(Output::fit_record).string(), error.what()));
}

void FitRecord::add_evaluation(const Tensor& coordinates, double loss, const Tensors& diagnostics) {
  const std::scoped_lock lock(mutex_);
  ++evaluations_;
  if (loss < best_.loss) best_ = {coordinates, loss, diagnostics};
}

void FitRecord::add_iteration(std::int64_t iteration, double loss) {
  const std::scoped_lock lock(mutex_);
  if (!std::isfinite(best_.loss) || (iteration == 0 && !losses_.empty())) return;
  losses_.push_back(loss);
  // Numbers come before fields, and this spares converting a whole field at every iteration.
  const std::vector<Input>& inputs = substitution_.inputs();
  for (std::size_t i = 0; i < inputs.size() && !inputs[i].is_field(); ++i) {
    paths_[inputs[i].name].push_back(best_.coordinates.array().values<double>()[i] * space_.scale(i));
  }
  if (study_.standing() == Standing::finished || !from_lead(pace_.is_due())) return;
  on_lead([&] { pace_.time([&] { save(still_running, Json::object()); }); });
}

bool FitRecord::has_result() const {
  const std::scoped_lock lock(mutex_);
  return !losses_.empty() && std::isfinite(best_.loss);
}

double FitRecord::best_loss() const {
  const std::scoped_lock lock(mutex_);
  return best_.loss;
}

Tensor FitRecord::best_point() const {
  const std::scoped_lock lock(mutex_);
  return space_.point_at(best_.coordinates);
}

Tensors FitRecord::best_diagnostics() const {
  const std::scoped_lock lock(mutex_);
  return best_.diagnostics;
}

std::int64_t FitRecord::evaluations() const {
  const std::scoped_lock lock(mutex_);
  return evaluations_;
}

void FitRecord::set_errors(FitErrors errors) {
  const std::scoped_lock lock(mutex_);
  errors_ = std::move(errors);
}

void FitRecord::write(std::string_view stopped_because, const Json& more) {
  const std::scoped_lock lock(mutex_);
  save(stopped_because, more);
  write_plot();
}

void FitRecord::amend(std::string_view stopped_because, const Json& more) {
  const std::scoped_lock lock(mutex_);
  save(stopped_because, more);
}

void FitRecord::save(std::string_view stopped_because, const Json& more) {
  Json json = results(stopped_because);
  if (errors_.statistics) json.update(statistics_json(*errors_.statistics));
  json.update(more);
  const Json record = study_.make_record(json);
  if (!std::exchange(has_saved_, true)) {
    study_.folder().remove({Output::fit_plot, Output::fit_target_plot, Output::fit_field_plot, Output::fit_profile_plot,
                            Output::fit_profile_trace});
    if (study_.standing() == Standing::free) study_.folder().remove({Output::fit_values});
  }
  write_json(study_.folder().path(Output::fit_record), record);
  write_values();
}

Tensors FitRecord::values_at(const Tensor& point) const {
  Conditions wide = study_.conditions();
  for (Tensor& field : wide.fields) field = astype(field, DType::float64);
  return unpack(point_of(substitution_.moved_to(point, wide), substitution_.inputs()), substitution_.inputs());
}

Json FitRecord::derived_values() const {
  const Numbers numbers = substitution_.numbers_at(space_.point_at(best_.coordinates));
  Json values = Json::object();
  for (const Input& follower : substitution_.followers()) {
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
          {"loss", losses_},
          {"paths", paths_}};
}

void FitRecord::write_values() const {
  const Tensors values = best_values();
  io::Npz content;
  for (std::size_t i = 0; i < values.size(); ++i) content.arrays[plan().unknowns[i].input.name] = values[i].array();
  for (const Input& input : substitution_.inputs()) {
    if (input.is_field() && errors_.statistics)
      content.arrays.try_emplace("uncertainty_" + input.name, errors_.statistics->uncertainties[input.name].array());
  }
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
                       fmt::format("{}: fit by {}", study_.setup().name(), plan().method), "iteration", iterations,
                       traces);
}

FitResult FitRecord::completed(Result result, std::string_view stopped_because) const {
  const std::scoped_lock lock(mutex_);
  return {std::move(result), {names_of(substitution_.inputs()), best_values()},
          best_.loss,        named_diagnostics(best_.diagnostics, study_.setup().model),
          losses_,           std::string(stopped_because),
          errors_.statistics};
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
    const std::string error =
        errors_.statistics ? uncertainty_text(errors_.statistics->uncertainties[unknown.input.name]) : "";
    lines += fmt::format("  {:<15} {}{}{}\n", unknown.input.name, value, error, bounded ? "  (at a bound)" : "");
  }
  const Json derived = derived_values();
  for (const auto& [name, value] : derived.items()) {
    lines += fmt::format("  {:<15} {: .10g}  (derived)\n", name, value.get<double>());
  }
  return lines + errors_.remarks;
}

}  // namespace wholestep::workflows
