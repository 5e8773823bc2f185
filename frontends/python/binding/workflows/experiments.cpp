#include <wholestep/experiment.h>

#include "frontends/bloch/elements.h"
#include "frontends/python/binding/workflows/conversions.h"
#include "frontends/python/binding/workflows/watch.h"

// An electron diffraction experiment, and its workflows.

namespace wholestep::python {
namespace {

nb::dict structure_dict(const bloch::Structure& structure) {
  nb::list sites;
  for (const bloch::Site& site : structure.sites) {
    sites.append(dict_of("label"_a = to_text(site.label), "element"_a = bloch::element_symbol(site.atomic_number),
                         "position"_a = site.position, "occupancy"_a = site.occupancy, "u_iso"_a = site.u_iso,
                         "u_aniso"_a = site.u_aniso));
  }
  nb::list operators;
  for (const auto& [rotation, translation] : structure.operators)
    operators.append(nb::make_tuple(rotation, translation));
  return dict_of("lengths"_a = structure.cell.lengths, "angles"_a = structure.cell.angles, "sites"_a = sites,
                 "operators"_a = operators);
}

nb::list intensity_rows(const std::vector<bloch::ScoredReflection>& reflections) {
  nb::list rows;
  for (const auto& [rotation, index, observed, sigma, calculated] : reflections)
    rows.append(nb::make_tuple(rotation, index[0], index[1], index[2], observed, sigma, calculated));
  return rows;
}

nb::list intensity_rows(const std::vector<bloch::Measurement>& measurements) {
  nb::list rows;
  int rotation = 0;
  for (const bloch::Measurement& measurement : measurements) {
    for (const bloch::Frame& frame : measurement.frames) {
      for (const auto& [index, intensity, sigma] : frame.observations)
        rows.append(nb::make_tuple(rotation, index[0], index[1], index[2], intensity, sigma));
      ++rotation;
    }
  }
  return rows;
}

nb::list alignment_rows(const std::vector<bloch::Alignment>& alignments) {
  nb::list rows;
  for (const auto& [rotation, orientation, thicknesses] : alignments)
    rows.append(nb::make_tuple(rotation, orientation, thicknesses));
  return rows;
}

template <auto workflow, class... Request>
auto of_experiment(const Experiment& experiment, const nb::dict& options, nb::handle listener,
                   const Request&... request) {
  return Watch(listener).run(std::bind_front(workflow, std::cref(experiment), request..., to_options(options)));
}

nb::dict validate_experiment(const Experiment& experiment, const nb::dict& options, nb::handle listener) {
  return to_dict(of_experiment<validate>(experiment, options, listener));
}

nb::dict converge_experiment(const Experiment& experiment, const std::vector<int>& rotations, double tolerance,
                             const nb::dict& options, nb::handle listener) {
  const auto result = of_experiment<converge>(experiment, options, listener, ConvergenceRequest{rotations, tolerance});
  const auto& [g_max, sg_max, sampling] = result.truncation;
  return to_dict(result, dict_of("g_max"_a = g_max, "sg_max"_a = sg_max, "rocking_curve_sampling"_a = sampling));
}

nb::dict preprocess_experiment(const Experiment& experiment, const nb::dict& options, nb::handle listener) {
  const auto result = of_experiment<preprocess>(experiment, options, listener);
  return to_dict(result, dict_of("alignments"_a = alignment_rows(result.alignments)));
}

nb::dict infer_experiment(const Experiment& experiment, const nb::dict& options, nb::handle listener) {
  const auto result = of_experiment<infer>(experiment, options, listener);
  return to_dict(result, dict_of("intensities"_a = intensity_rows(result.scores.reflections)));
}

nb::dict refine_experiment(const Experiment& experiment, const nb::dict& options, nb::handle listener) {
  const auto result = of_experiment<refine>(experiment, options, listener);
  const bloch::Refinement& refinement = result.refinement;
  nb::list uncertainties;
  for (const auto& [position, occupancy, u_iso, u_aniso] : refinement.uncertainties)
    uncertainties.append(nb::make_tuple(position, occupancy, u_iso, u_aniso));
  return to_dict(result, dict_of("structure"_a = structure_dict(refinement.structure),
                                 "intensities"_a = intensity_rows(refinement.scores.reflections),
                                 "uncertainties"_a = uncertainties, "losses"_a = refinement.losses,
                                 "alignments"_a = alignment_rows(refinement.alignments)));
}

nb::dict hand_experiment(const Experiment& experiment, const nb::dict& options, nb::handle listener) {
  return to_dict(of_experiment<hand>(experiment, options, listener));
}

nb::dict simulate_experiment(const Experiment& experiment, const SimulationRequest& request, const nb::dict& options,
                             nb::handle listener) {
  const auto result = of_experiment<simulate>(experiment, options, listener, request);
  return to_dict(result, dict_of("intensities"_a = intensity_rows(result.measurements)));
}

using AlignmentRow = std::tuple<int, bloch::Matrix3, std::vector<double>>;

/// With any warnings.
std::pair<bloch::IntensityFunction, Names> function_of(const Experiment& experiment,
                                                       const std::vector<AlignmentRow>& rows) {
  const nb::gil_scoped_release release;
  std::vector<bloch::Alignment> alignments;
  for (const auto& [rotation, orientation, thicknesses] : rows)
    alignments.push_back({rotation, orientation, thicknesses});
  Names warnings;
  bloch::IntensityFunction function =
      intensity_function(experiment, alignments, [&](const std::string& each) { warnings.push_back(each); });
  return {std::move(function), std::move(warnings)};
}

}  // namespace

void bind_experiments(nb::module_& module) {
  using Number = std::optional<double>;
  nb::class_<FrameSeries>(module, "FrameSeries")
      .def(nb::init<std::optional<int>, Number, Number, Number, Number, Number>(), "frames"_a.none(), "step"_a.none(),
           "range"_a.none(), "precession"_a.none(), "voltage"_a.none(), "wavelength"_a.none());
  nb::class_<SimulationRequest>(module, "SimulationRequest")
      .def(nb::init<FrameSeries, Number, std::int64_t, double, bool>(), "series"_a, "dstar_max"_a.none(), "seed"_a,
           "peak_counts"_a, "noise"_a);
  using bloch::IntensityFunction;
  nb::class_<IntensityFunction>(module, "IntensityFunction")
      .def_prop_ro("names", &IntensityFunction::names)
      .def_prop_ro("start", &IntensityFunction::start)
      .def_prop_ro("reflections", [](const IntensityFunction& self) { return intensity_rows(self.reflections()); })
      .def("structure", [](const IntensityFunction& self,
                           const std::vector<double>& x) { return structure_dict(self.structure(x)); })
      .def("record", &IntensityFunction::operator());
  nb::class_<Experiment>(module, "Experiment")
      .def("intensity_function", function_of)
      .def_prop_ro("structure", [](const Experiment& self) { return structure_dict(self.inputs.structure()); })
      .def("validate", validate_experiment)
      .def("converge", converge_experiment)
      .def("preprocess", preprocess_experiment)
      .def("infer", infer_experiment)
      .def("refine", refine_experiment)
      .def("hand", hand_experiment)
      .def("simulate", simulate_experiment);
  module.def("load_experiment",
             [](const std::filesystem::path& folder, const Names& overrides, DType precision, bool with_data) {
               const nb::gil_scoped_release release;
               return (with_data ? load_experiment : load_crystal)(folder, overrides, precision);
             });
}

}  // namespace wholestep::python
