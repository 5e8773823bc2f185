#include <wholestep/experiment.h>

#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"

namespace wholestep::cli {
namespace {

template <class T>
void add_number(CLI::App& command, const std::string& flag, T& target, const std::string& unit,
                const std::string& help) {
  command.add_option(flag, target, help)->option_text(unit);
}

/// Each command offers those that it has a use for.
struct ExperimentFlags : Flags {
  std::filesystem::path folder;
  DType precision = DType::float32;
  ConvergenceRequest convergence;
  SimulationRequest simulation;
};

void add_experiment_flags(CLI::App& command, ExperimentFlags& flags) {
  command.add_option("DIR", flags.folder, "The folder that holds experiment.yaml")->required()->type_name("");
  command
      .add_option("--output-dir", flags.options.output_dir,
                  "Where the results go (default: output/ and the name of DIR)")
      ->option_text("FOLDER");
  command.add_flag("--overwrite", flags.options.overwrite, "Start afresh, and replace whatever results are there");
  add_overrides(command, flags, "experiment.yaml");
  const auto set = [&flags](const std::string& name) {
    flags.precision = name == "float64" ? DType::float64 : DType::float32;
  };
  add_precision(command, set, "Of the propagation (default: float32)");
  add_machine_flags(command, flags);
}

void add_converge_flags(CLI::App& command, ExperimentFlags& flags) {
  command
      .add_option("--rotations", flags.convergence.rotations,
                  "Which to compare, from 0 (default: the first of each file)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("A,B");
  add_number(command, "--tolerance", flags.convergence.tolerance, "R",
             "The R_obs between two simulations that counts as no change (default: 0.005)");
  add_experiment_flags(command, flags);
}

void add_refine_flags(CLI::App& command, ExperimentFlags& flags) {
  add_experiment_flags(command, flags);
  add_resume(command, flags, "Continue from the state in the output folder");
}

void add_series_flags(CLI::App& command, FrameSeries& series) {
  add_number(command, "--frames", series.frames, "N",
             "Make a new series of so many frames (default: the data's frames, or else 20)");
  add_number(command, "--step", series.step, "DEGREES", "From one new frame to the next (default: 2)");
  add_number(command, "--range", series.range, "DEGREES", "What a new frame sweeps (default: 2)");
  add_number(command, "--precession", series.precession, "DEGREES",
             "Precess the beam of new frames on a cone of this half-angle");
  add_number(command, "--voltage", series.voltage, "KV", "For new frames (default: 200)");
  add_number(command, "--wavelength", series.wavelength, "ANGSTROMS", "In place of --voltage");
}

void add_simulate_flags(CLI::App& command, ExperimentFlags& flags) {
  SimulationRequest& request = flags.simulation;
  add_series_flags(command, request.series);
  add_number(command, "--dstar-max", request.dstar_max, "1/ANGSTROM",
             "List reflections out to this (default: the data's limit, or else 0.8 g_max)");
  add_number(command, "--peak-counts", request.peak_counts, "N",
             "The strongest intensity, which sets the noise (default: 10000)");
  command.add_flag_callback("--no-noise", [&] { request.noise = false; }, "Leave out the counting noise");
  command.add_option("--seed", request.seed, "For the noise, and the crystal's orientation in new frames (default: 1)")
      ->option_text("N");
  add_experiment_flags(command, flags);
}

template <auto workflow>
Result of_experiment(const ExperimentFlags& flags, const Observer& observer) {
  return workflow(load_experiment(flags.folder, flags.overrides, flags.precision), flags.options, observer);
}

Result converge_folder(const ExperimentFlags& flags, const Observer& observer) {
  return converge(load_experiment(flags.folder, flags.overrides, flags.precision), flags.convergence, flags.options,
                  observer);
}

Result simulate_folder(const ExperimentFlags& flags, const Observer& observer) {
  return simulate(load_crystal(flags.folder, flags.overrides, flags.precision), flags.simulation, flags.options,
                  observer);
}

}  // namespace

void add_diffraction_commands(CLI::App& app) {
  const auto add = [&](const char* name, const char* help, auto add_flags, auto workflow) {
    const auto flags = std::make_shared<ExperimentFlags>();
    const auto act = [=] {
      Console console(flags->verbosity());
      console.show(workflow(*flags, console.observer()));
    };
    add_flags(*app.add_subcommand(name, help)->group("Electron diffraction")->callback(act), *flags);
  };
  add("validate", "Check an experiment's settings, structure and data", add_experiment_flags, of_experiment<validate>);
  add("converge", "Find how many beams and tilts are enough", add_converge_flags, converge_folder);
  add("preprocess", "Fit each rotation's thickness and orientation", add_experiment_flags, of_experiment<preprocess>);
  add("infer", "Score the starting structure against the data", add_experiment_flags, of_experiment<infer>);
  add("refine", "Refine the structure against the data", add_refine_flags, of_experiment<refine>);
  add("hand", "Refine both hands, and say which is right", add_refine_flags, of_experiment<hand>);
  add("simulate", "Write synthetic data for the structure", add_simulate_flags, simulate_folder);
}

}  // namespace wholestep::cli
