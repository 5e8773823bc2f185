#include "frontends/io/history.h"
#include "frontends/python/binding/workflows/conversions.h"
#include "frontends/python/binding/workflows/watch.h"
#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/study/case_function.h"

// A case from a deck, its run and its studies.

namespace wholestep::python {
namespace {

using workflows::CaseFunction;

template <class Work>
auto released(const Work& work) {
  const Running running;
  return work();
}

Case load_case(const std::optional<std::filesystem::path>& deck, const Names& overrides, const Names& names,
               const Leaves& fields) {
  // A case never changes, and the owners of these may change them.
  Tensors copies;
  for (const Tensor& field : fields) copies.emplace_back(field.array());
  return released([&] {
    return load(deck ? Config(*deck, overrides) : Config::from_toml("", overrides), {.fields = {names, copies}});
  });
}

std::map<std::string, std::string> long_names(const Case& subject) {
  std::map<std::string, std::string> names;
  for (const Quantity& field : subject.system().all_fields()) names[field.name] = field.long_name;
  for (const Quantity& diagnostic : subject.setup().model.diagnostics()) names[diagnostic.name] = diagnostic.long_name;
  for (const Profile& profile : subject.system().profiles) names[profile.name] = profile.name;
  return names;
}

nb::dict coordinates(const Case& subject) {
  nb::dict points;
  for (const Axis& axis : subject.system().domain.axes) points[axis.name.c_str()] = axis.points();
  return points;
}

Array stacked_frames(const io::HistoryReader& history, const std::string& field, const Shape& of_one,
                     const workflows::Setup& setup) {
  Shape shape = of_one;
  shape.insert(shape.begin(), history.records());
  Array frames = Array::unfilled(setup.precision, shape);
  std::byte* next = frames.bytes().data();
  for (std::int64_t record = 0; record < history.records(); ++record) {
    const Array frame = history.frame(field, record);
    if (frame.dtype() != setup.precision || frame.shape() != of_one)
      throw InputError("the history is that of another case");
    next = std::ranges::copy(frame.bytes(), next).out;
  }
  return frames;
}

/// The diagnostics are those of the run, which may have chosen its own method.
nb::dict read_history(const Case& subject, const std::filesystem::path& file, const std::vector<std::string>& traced) {
  const io::HistoryReader history(file);
  const Domain& domain = subject.system().domain;
  nb::dict fields;
  nb::dict axes;
  const auto add = [&](const Profile& each) {
    fields[each.name.c_str()] =
        Tensor(released([&] { return stacked_frames(history, each.name, domain.shape_of(each), subject.setup()); }));
    axes[each.name.c_str()] = each.axes;
  };
  for (const Quantity& field : subject.system().all_fields()) add({field.name, names_of(domain.axes)});
  std::ranges::for_each(subject.system().profiles, add);
  nb::dict diagnostics;
  for (const std::string& name : traced) diagnostics[name.c_str()] = history.trace(name);
  nb::dict attributes;
  for (const auto& [name, text] : history.attributes()) attributes[name.c_str()] = to_text(text);
  return dict_of("time"_a = history.times(), "step"_a = history.steps(), "fields"_a = fields, "axes"_a = axes,
                 "diagnostics"_a = diagnostics, "attributes"_a = attributes);
}

template <auto workflow>
nb::dict run_case(const Case& subject, const nb::dict& given, nb::handle listener) {
  const Options options = to_options(given);
  const RunResult result = Watch(listener).run([&](const Observer& observer) {
    RunResult outcome = workflow(subject, options, observer);
    if (outcome.interruption) throw Interrupted(*outcome.interruption);
    outcome.last = collected(outcome.last);
    return outcome;
  });
  workflows::OutputPaths paths = subject.setup().output;
  paths.folder = options.output_dir.value_or(paths.folder);
  paths.case_name = options.case_name.value_or(paths.case_name);
  nb::dict averages;
  for (const auto& [name, average] : result.averages)
    averages[name.c_str()] = nb::make_tuple(average.mean, average.error, average.correlation_time, average.verdict);
  return to_dict(result, dict_of("averages"_a = averages, "wavenumbers"_a = result.wavenumbers,
                                 "traces"_a = paths.path(workflows::Output::traces), "last"_a = to_dict(result.last),
                                 "case"_a = paths.case_name, "history"_a = paths.path(workflows::Output::history),
                                 "summary"_a = paths.path(workflows::Output::summary)));
}

nb::dict grad_of_case(const Case& subject, const std::string& of, const Names& by, const nb::dict& options,
                      nb::handle listener) {
  const GradResult result = Watch(listener).run(
      [&, read = to_options(options)](const Observer& observer) { return grad(subject, {of, by}, read, observer); });
  return to_dict(result, dict_of("value"_a = result.value, "derivatives"_a = to_dict(result.derivatives),
                                 "diagnostics"_a = result.diagnostics, "is_chaotic"_a = result.is_chaotic,
                                 "value_error"_a = result.value_error, "errors"_a = result.errors));
}

template <auto workflow>
auto watched(const Case& subject, const nb::dict& options, nb::handle listener) {
  return Watch(listener).run(std::bind_front(workflow, subject, to_options(options)));
}

nb::dict statistics_of(const FitStatistics& found) {
  return dict_of("chi_squared"_a = found.chi_squared, "degrees_of_freedom"_a = found.degrees_of_freedom,
                 "estimated_sigmas"_a = found.estimated_sigmas, "uncertainties"_a = to_dict(found.uncertainties),
                 "numbers"_a = found.numbers, "covariance"_a = found.covariance, "correlations"_a = found.correlations);
}

nb::dict fit_case(const Case& subject, const nb::dict& options, nb::handle listener) {
  const FitResult result = watched<fit>(subject, options, listener);
  return to_dict(result,
                 dict_of("values"_a = to_dict(result.values), "loss"_a = result.loss, "losses"_a = result.losses,
                         "diagnostics"_a = result.diagnostics, "stopped_because"_a = result.stopped_because,
                         "statistics"_a = result.statistics ? statistics_of(*result.statistics) : nb::dict()));
}

nb::dict uq_of_case(const Case& subject, const nb::dict& options, nb::handle listener) {
  const UqResult result = watched<uq>(subject, options, listener);
  nb::dict objectives;
  for (const auto& [name, spreads] : result.spreads) {
    nb::list points;
    for (const auto& [value, derivatives, linear_sigma, samples, sampled] : spreads) {
      points.append(dict_of("value"_a = value, "derivatives"_a = derivatives, "linear_sigma"_a = linear_sigma,
                            "samples"_a = samples, "mean"_a = sampled.mean, "mean_error"_a = sampled.mean_error,
                            "sigma"_a = sampled.sigma, "sigma_error"_a = sampled.sigma_error));
    }
    objectives[name.c_str()] = points;
  }
  return to_dict(result, dict_of("inputs"_a = result.inputs, "spreads"_a = objectives, "shapes"_a = result.shapes));
}

nb::dict scan_case(const Case& subject, const Names& names, const std::vector<std::vector<double>>& values,
                   const nb::dict& options, nb::handle listener) {
  std::vector<ScanAxis> axes;
  for (const std::string& name : names) axes.push_back({name, values.at(axes.size())});
  const ScanResult result = Watch(listener).run(std::bind_front(parameter_scan, subject, axes, to_options(options)));
  nb::dict variables;
  for (const auto& [name, array] : result.variables) variables[name.c_str()] = nb::make_tuple(array.axes, array.values);
  return to_dict(result, dict_of("variables"_a = variables, "failures"_a = result.failures));
}

nb::dict modes_of_case(const Case& subject, std::int64_t count, const nb::dict& options, nb::handle listener) {
  const ModesResult result = Watch(listener).run(std::bind_front(modes, subject, count, to_options(options)));
  const Tensor eigenvalues = Array({std::ssize(result.eigenvalues)}, result.eigenvalues);
  return to_dict(result, dict_of("eigenvalues"_a = eigenvalues, "arrays"_a = to_dict(result.arrays)));
}

nb::dict inspect_case(const Case& subject, const nb::dict& options, nb::handle listener) {
  return to_dict(watched<inspect>(subject, options, listener));
}

Leaves roll_out(const CaseFunction& function, const Names& number_names, const Leaves& numbers,
                const Names& field_names, const Leaves& fields, const Leaves& steps, const Names& wanted) {
  return function({number_names, numbers}, {field_names, fields},
                  steps.empty() ? std::nullopt : std::optional(steps.front()), wanted);
}

}  // namespace

void bind_cases(nb::module_& module) {
  nb::class_<Case>(module, "Case")
      .def_prop_ro("name", [](const Case& self) { return to_text(self.name()); })
      .def_prop_ro("deck", [](const Case& self) { return to_text(self.deck()); })
      .def_prop_ro("dt", &Case::dt)
      .def_prop_ro("steps", &Case::steps)
      .def_prop_ro("parameters", &Case::parameters)
      .def_prop_ro("field_names", [](const Case& self) { return names_of(self.system().all_fields()); })
      .def_prop_ro("long_names", long_names)
      .def_prop_ro("coordinates", coordinates)
      .def("read_history", read_history)
      .def_prop_ro("complex_fields", [](const Case& self) { return self.setup().model.complex_fields; })
      .def("at_steady_state", at_steady_state)
      .def("run", run_case<run>)
      .def("steady", run_case<steady>)
      .def("modes", modes_of_case)
      .def("grad", grad_of_case)
      .def("fit", fit_case)
      .def("uq", uq_of_case)
      .def("scan", scan_case)
      .def("inspect", inspect_case);
  module.def("load_case", load_case, "deck"_a.none(), "overrides"_a, "names"_a, "fields"_a);
  nb::class_<CaseFunction>(module, "CaseFunction")
      .def(nb::init<const Case&>(), nb::call_guard<nb::gil_scoped_release>())
      .def_prop_ro("initial_fields", [](const CaseFunction& self) { return to_dict(self.initial_fields()); })
      .def("__call__", roll_out, nb::call_guard<AtUserLine>());
}

}  // namespace wholestep::python
