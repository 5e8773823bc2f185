#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontends/bloch/structure.h"

// The keys of experiment.yaml, less its paths, under their own names. Lengths are in Å, and angles in degrees.

namespace wholestep::bloch {

/// In the file: auto, matrix_exp and bloch_eigen.
enum class Method : std::uint8_t { automatic, exponential, eigenvectors };
enum class AbsorptionModel : std::uint8_t { integral, clamped };
/// In the file: union and per_tilt.
enum class Coupling : std::uint8_t { segments, per_tilt };
enum class StageOrder : std::uint8_t { thickness_first, orientation_first };
enum class Residual : std::uint8_t { wr2, robs, wr };
enum class Optimiser : std::uint8_t { adam, adamw, lbfgs, lm };
enum class ThicknessModel : std::uint8_t { fixed, uniform, slab, network };
enum class Hydrogens : std::uint8_t { free, riding };
enum class RestraintForm : std::uint8_t { harmonic, flat };

/// Each is the label of a site, or failing that an element or `all`.
using AtomNames = std::vector<std::string>;

struct InputSettings {
  bool load_hydrogens = true;
  bool isotropic_displacements_only = false;
  /// How many each named atom bears.
  std::map<std::string, int> add_hydrogens;
};

/// A further domain of the crystal.
struct Twin {
  /// The law as it was written.
  std::string name;
  /// It takes the indices of the data to those in this domain.
  Matrix3 law = identity3;
  double fraction = 0;
};

struct SampleSettings {
  std::vector<double> thicknesses{820};
  /// By Measurement::name.
  std::map<std::string, double> mean_thickness_by_dataset;
  std::vector<Twin> twins;
};

struct BlochwaveSettings {
  Method solver = Method::automatic;
  bool absorption = false;
  AbsorptionModel absorption_model = AbsorptionModel::integral;
  bool mosaicity = false;
  double g_max = 2.25;
  double sg_max = 0.01;
  int rocking_curve_sampling = 42;
  Coupling coupling_mode = Coupling::segments;
  bool union_adaptive = true;
  /// A fraction, in spite of its name.
  double union_max_new_beams_pct = 0.01;
  int fixed_n_segments = 12;
  double rsg = 0.66;
  double dsg = 0.0015;
  std::vector<int> ignore_orientations;
};

struct ThicknessGridSettings {
  double min_thickness = 5;
  double max_thickness = 2000;
  int n_steps = 100;
  bool plot = false;
};

struct NelderMeadSettings {
  double step_size = 0.05;
  int max_iterations = 60;
  double x_tolerance = 1e-3;
  double f_tolerance = 1e-3;
  bool penalize_fewer_reflections = true;
};

struct PreprocessSettings {
  bool optimize_thickness = true;
  bool optimize_orientation = true;
  StageOrder stage_order = StageOrder::thickness_first;
  ThicknessGridSettings thickness;
  /// In the file: orientation.nelder_mead.
  NelderMeadSettings nelder_mead;
};

struct OptimizerSettings {
  Optimiser name = Optimiser::lm;
  double lr = 1e-3;
};

/// In the file: all or none.
struct TrainableSettings {
  bool positions = true;
  bool adp = true;
  bool occupancy = false;
};

struct NamedParameters {
  AtomNames positions;
  AtomNames adp;
  AtomNames occupancy;
};

struct SplitSettings {
  bool train_test = false;
  double val_frac = 0.2;
};

struct NetworkSettings {
  bool enabled = true;
  double min_thickness = 100;
  double max_thickness = 2000;
  bool sample_thickness = false;
  int num_samples = 40;
  std::int64_t init_seed = 0;
};

struct BondRestraintSettings {
  /// 0 turns them off.
  double weight = 0;
  double sigma = 0.02;
  RestraintForm form = RestraintForm::harmonic;
};

struct Target {
  double value = 0;
  double sigma = 0;
};

/// Each key holds the names of atoms, with spaces between them.
struct RestraintSettings {
  BondRestraintSettings bonds;
  std::map<std::string, Target> distances;
  std::map<std::string, Target> angles;
  std::map<std::string, Target> displacements;
  /// These give only a sigma.
  std::map<std::string, double> isotropic;
  std::map<std::string, double> similar;
  std::map<std::string, double> rigid;
};

struct OutlierSettings {
  double threshold = 4;
  bool reject = false;
};

struct RefinementSettings {
  int steps = 40;
  OptimizerSettings optimizer;
  TrainableSettings trainable;
  NamedParameters fix;
  NamedParameters free;
  AtomNames anisotropic;
  /// The atoms of each group of each assembly. An assembly with no groups is that of the structure file.
  std::map<std::string, std::map<std::string, AtomNames>> disorder;
  SplitSettings split;
  NetworkSettings thickness_nn;
  /// The file cannot say `network` here: that is thickness_nn.enabled.
  std::optional<ThicknessModel> thickness_model;
  Hydrogens hydrogens = Hydrogens::free;
  RestraintSettings restraints;
  OutlierSettings outliers;
};

struct LossSettings {
  Residual residual = Residual::wr2;
};

struct Settings {
  std::string name;
  InputSettings inputs;
  SampleSettings sample;
  BlochwaveSettings blochwave;
  PreprocessSettings preprocess;
  LossSettings loss_metrics;
  RefinementSettings refinement;
};

/// The one that is stated. Failing that: uniform for least squares, else the network if it is enabled, else fixed.
[[nodiscard]] ThicknessModel thickness_model(const RefinementSettings& settings);

/// Throws an InputError that names a key whose value is out of range, or is at odds with another's.
void check(const Settings& settings);

}  // namespace wholestep::bloch
