#include <fmt/format.h>
#include <wholestep/case.h>

#include <numbers>

#include "frontends/io/npz.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/modes/eigenproblem.h"
#include "frontends/workflows/output/illustrator.h"
#include "frontends/workflows/study/study.h"

namespace wholestep::workflows {
namespace {

/// Arnoldi's basis has three vectors for each.
constexpr std::int64_t most_modes = 200;

Tensor member_of(const Tensor& stacked, std::int64_t i) {
  return reshape(slice(stacked, 0, i, i + 1), {stacked.shape().begin() + 1, stacked.shape().end()});
}

std::vector<Field> evolving_fields(const System& system) {
  std::vector<Field> fields = system.fields;
  std::erase_if(fields, [](const Field& field) { return !field.evolves; });
  return fields;
}

/// The fields about which the rates are linearised, and how fast those change there.
struct Base {
  Tensors fields;
  Tensor fastest_rate;
  Tensor largest_rate;
};

Base base_of(const Setup& setup, const Conditions& conditions) {
  const Evolution evolution = setup.evolution->under(rk4_steps());
  const Tensors& parameters = conditions.parameters;
  Tensors state = evolution.start(conditions.fields, parameters);
  if (setup.seeks_steady_state) state = evolution.steady(state, parameters).state;
  Tensors fields = evolution.fields(state, parameters);
  fields.resize(conditions.fields.size());
  return {fields, evolution.fastest_rate(state, parameters), max(abs(stack(evolution.rates(state, parameters))))};
}

LinearisedRates linearised(Study& study, const Base& base, const Stoppable& stoppable) {
  const Setup& setup = study.setup();
  const Evolution evolution = setup.evolution->under(rk4_steps());
  const auto product = [&setup, evolution](const Tensor& change, const Tensors& fields, const Tensors& parameters) {
    Tensors direction;
    for (std::int64_t i = 0; const Field& field : setup.model.system.fields)
      direction.push_back(field.evolves ? member_of(change, i++) : zeros(setup.model.shape()));
    const auto rates = [&](const Tensors& at) {
      return stack(evolution.rates(evolution.start(at, parameters), parameters));
    };
    return jvp(rates, fields, direction).second;
  };
  const auto project = [&equations = setup.evolution->equations()](const Tensor& x) {
    Tensors kept;
    for (std::int64_t i = 0; i < x.shape()[0]; ++i)
      kept.push_back(equations.to_grid(equations.from_grid(member_of(x, i))));
    return stack(kept);
  };
  const Shape shape = joined({std::ssize(evolving_fields(setup.model.system))}, setup.model.shape());
  const Tensor blank = Array(DType::float64, shape);
  LinearisedRates rates{shape, {}, std::identity(), base.fastest_rate.item()};
  rates.jacobian = [&, program = study.compile("Linearised rates", product, blank, base.fields,
                                               study.conditions().parameters)](const Array& x) {
    stoppable.stop_if_asked();
    return program(x, base.fields, study.conditions().parameters).array();
  };
  if (evolution.equations().from_grid)
    rates.project = [program = study.compile("Projection", project, blank)](const Array& x) {
      return program(x).array();
    };
  return rates;
}

std::vector<double> wavenumbers_of(const Shape& turns, const Domain& domain) {
  std::vector<double> k;
  for (std::size_t axis = 0; axis < turns.size(); ++axis)
    k.push_back(2 * std::numbers::pi * turns[axis] / domain.axes[axis].length);
  return k;
}

/// The arrays of the file: each field of the modes, and any dispersion relation with its wavenumbers.
NamedTensors arrays_of(const Spectrum& spectrum, const System& system) {
  NamedTensors arrays;
  for (std::int64_t i = 0; const Field& field : evolving_fields(system)) {
    Tensors parts;
    for (const Eigenmode& mode : spectrum.modes) parts.push_back(member_of(mode.fields, i));
    arrays = arrays.with({{"mode_" + field.name, stack(parts)}});
    ++i;
  }
  if (!spectrum.dispersion) return arrays;
  for (std::size_t axis = 0; const Axis& along : system.domain.axes) {
    const Tensor turns = spectrum.first_wave[axis] + arange(spectrum.dispersion->shape()[axis + 1], DType::float64);
    arrays = arrays.with({{"k" + along.name, 2 * std::numbers::pi / along.length * turns}});
    ++axis;
  }
  return arrays.with({{"dispersion", *spectrum.dispersion}});
}

std::vector<double> listed_values(const Tensor& x) {
  const std::span<const double> values = x.array().values<double>();
  return {values.begin(), values.end()};
}

/// The leading branch of a dispersion relation along a line or in a plane, and otherwise the eigenvalues.
void draw_spectrum(const Study& study, const Spectrum& spectrum, const NamedTensors& arrays, const std::string& title) {
  const std::filesystem::path file = study.folder().path(Output::modes_plot);
  std::vector<std::string> axes;
  Shape shape;
  for (const Axis& axis : study.setup().model.axes()) {
    if (!spectrum.dispersion || arrays["k" + axis.name].size() == 1) continue;
    axes.push_back("k" + axis.name);
    shape.push_back(arrays[axes.back()].size());
  }
  if (axes.empty() || axes.size() > 2) {
    io::Series points;
    for (const Eigenmode& mode : spectrum.modes) {
      points.x.push_back(mode.value.real());
      points.y.push_back(mode.value.imag());
    }
    return io::write_scatter_plot(file, {title + ", leading eigenvalues", "growth rate", "imaginary part", {points}});
  }
  const Tensor leading = reshape(member_of(arrays["dispersion"], 0), shape);
  // Damping at short waves would hide a growth.
  const double most = spectrum.modes.front().value.real();
  const Tensor growth = most > 0 ? maximum(real(leading), -most) : real(leading);
  const std::string label =
      most > 0 && min(real(leading)).item() < -most ? fmt::format("growth rate, down to {:.3g}", -most) : "growth rate";
  if (axes.size() == 1) {
    return io::write_trace_plot(file, title + ", dispersion", axes[0], listed_values(arrays[axes[0]]),
                                {{label, listed_values(growth)}, {"imaginary part", listed_values(imag(leading))}});
  }
  const auto axis_of = [&](const std::string& name) {
    const std::vector<double> k = listed_values(arrays[name]);
    return io::PlotAxis{name, {k.front() - (k[1] - k[0]) / 2, k.back() + (k[1] - k[0]) / 2}};
  };
  io::write_field_plot(file, title + ", dispersion",
                       {{label, growth.array(), axis_of(axes[0]), axis_of(axes[1])},
                        {"imaginary part", imag(leading).array(), axis_of(axes[0]), axis_of(axes[1])}});
}

void write_modes(Study& study, const Spectrum& spectrum, const NamedTensors& arrays, double largest_rate) {
  const System& system = study.setup().model.system;
  Json results{{"method", spectrum.method}, {"largest_rate", largest_rate}};
  for (const Eigenmode& mode : spectrum.modes) {
    results["eigenvalues"].push_back({mode.value.real(), mode.value.imag()});
    if (spectrum.dispersion) results["wavenumbers"].push_back(wavenumbers_of(mode.wave, system.domain));
  }
  write_json(study.folder().path(Output::modes_record), study.make_record(results));
  io::Npz content;
  for (const auto& [name, values] : arrays.entries()) content.arrays[name] = values.array();
  io::write_npz(study.folder().path(Output::modes_arrays), content);

  const std::string title = fmt::format("{}: {}", study.setup().name(), system.title);
  draw_spectrum(study, spectrum, arrays, title);
  std::vector<LabelledField> fields;
  for (const Field& field : evolving_fields(system))
    fields.push_back({field.long_name, real(member_of(arrays["mode_" + field.name], 0)).array()});
  Illustrator(study.setup().model)
      .write(study.folder().path(Output::mode_field_plot), title + ", leading mode", fields);
}

std::string modes_text(const Spectrum& spectrum, const Setup& setup) {
  std::string text = fmt::format("{}: the leading eigenvalues, from {}\n", setup.name(), spectrum.method);
  for (const Eigenmode& mode : spectrum.modes) {
    text += fmt::format("  {: 16.9g} {:+16.9g} i", mode.value.real(), mode.value.imag());
    text += spectrum.dispersion ? fmt::format("   at k = ({:.6g})\n",
                                              fmt::join(wavenumbers_of(mode.wave, setup.model.system.domain), ", "))
                                : "\n";
  }
  return text;
}

void warn_of_rounding(const Spectrum& spectrum, double fastest_rate, Reporter& reporter) {
  const double error = eigenvalue_resolution * fastest_rate;
  const auto is_lost = [&](const Eigenmode& mode) { return std::abs(mode.value) < 100 * error; };
  if (error < 1e-6 || !std::ranges::all_of(spectrum.modes, is_lost)) return;
  reporter.warn(fmt::format(
      "the fastest rate is {:.2g}, so rounding may move each eigenvalue by {:.1g}; a coarser mesh would resolve them",
      fastest_rate, error));
}

ModesResult modes_of_case(const Case& subject, std::int64_t count, const Options& options, Reporter& reporter) {
  if (count < 1 || count > most_modes)
    throw InputError(fmt::format("--count must be from 1 to {}, not {}", most_modes, count));
  if (options.resume) throw InputError("modes cannot be resumed");
  Setup setup = without_steps(subject.setup());
  setup.precision = DType::float64;
  for (std::size_t i = 0; i < setup.fields.size(); ++i) {
    InitialField& field = setup.fields[i];
    const auto* noise = std::get_if<Noise>(&field.source);
    if (noise == nullptr || !setup.model.system.fields[i].evolves) continue;
    field.source = noise->about.value_or(Formula());
    setup.model.notes.push_back(fmt::format("the noise in {} only seeds a run, so it is left out", field.name));
  }
  Study study(Case(std::make_shared<const Setup>(std::move(setup))), options, Use::ensemble, reporter);
  study.begin({Output::modes_plot, Output::mode_field_plot, Output::modes_arrays, Output::modes_record},
              Output::modes_profile_trace, {{"count", to_toml(count)}});
  const Stoppable stoppable(reporter, study.folder().lock());
  const auto find_base = [&study](const Conditions& conditions) { return base_of(study.setup(), conditions); };
  const Base base = study.compile("Base state", find_base, study.conditions())(study.conditions());
  const Spectrum spectrum = leading_modes(linearised(study, base, stoppable), count);
  warn_of_rounding(spectrum, base.fastest_rate.item(), reporter);
  const NamedTensors arrays = arrays_of(spectrum, study.setup().model.system);
  on_lead([&] { write_modes(study, spectrum, arrays, base.largest_rate.item()); });
  ModesResult result{study.conclude(modes_text(spectrum, study.setup())), {}, arrays};
  for (const Eigenmode& mode : spectrum.modes) result.eigenvalues.push_back(mode.value);
  return result;
}

}  // namespace
}  // namespace wholestep::workflows

namespace wholestep {

ModesResult modes(const Case& subject, std::int64_t count, const Options& options, const Observer& observer) {
  return workflows::on_a_device_that_works(options, observer,
                                           std::bind_front(workflows::modes_of_case, subject, count));
}

}  // namespace wholestep
