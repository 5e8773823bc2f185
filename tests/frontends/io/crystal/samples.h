#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontends/io/crystal/experiment_folder.h"
#include "tests/frontends/io/support.h"

// Made-up files, in the layouts of real ones. Tests of messages count on their line numbers.

namespace wholestep::testing {

inline const std::string sample_structure = R"cif(data_sample
_cell_length_a 5.100(2)
_cell_length_b 6.2
_cell_length_c 7.3
_cell_angle_alpha 90
_cell_angle_beta 100.5(1)
_cell_angle_gamma 90
_symmetry_space_group_name_H-M 'P 21/n'
loop_
_symmetry_equiv_pos_as_xyz
'x, y, z'
'1/2-x, 1/2+y, 1/2-z'
'-x, -y, -z'
'1/2+x, 1/2-y, 1/2+z'
loop_
_atom_site_label
_atom_site_type_symbol
_atom_site_fract_x
_atom_site_fract_y
_atom_site_fract_z
_atom_site_U_iso_or_equiv
_atom_site_occupancy
Si1 Si 0.4718(8) 0.12 0.25 0.009 1
O1 O 0.21 0.33 -0.14 0.02(1) 0.5
H1 H 0.1 0.4 -0.2 0.03 .
loop_
_atom_site_aniso_label
_atom_site_aniso_U_11
_atom_site_aniso_U_22
_atom_site_aniso_U_33
_atom_site_aniso_U_23
_atom_site_aniso_U_13
_atom_site_aniso_U_12
Si1 0.011 0.012 0.013 0.0023 0.0013 0.0012
)cif";

inline const std::string sample_data = R"cif(data_pets
_cell_length_a 5.1
_cell_length_b 6.2
_cell_length_c 7.3
_cell_angle_alpha 90
_cell_angle_beta 100.5
_cell_angle_gamma 90
_diffrn_radiation_wavelength 0.02508
_diffrn_orient_matrix_UB_11 0.19608
_diffrn_orient_matrix_UB_12 0
_diffrn_orient_matrix_UB_13 0
_diffrn_orient_matrix_UB_21 0
_diffrn_orient_matrix_UB_22 0.16129
_diffrn_orient_matrix_UB_23 0
_diffrn_orient_matrix_UB_31 0.03634
_diffrn_orient_matrix_UB_32 0
_diffrn_orient_matrix_UB_33 0.13932
_diffrn_measurement_details
;
data collection geometry: continuous rotation
dstarmax:  1.400
mosaicity:  0.080
rotation axis position:  230.391
Virtual frame settings: number of merged frames: 4
                        step between frames:     3
;
loop_
_diffrn_zone_axis_id
_diffrn_zone_axis_precession_angle
_diffrn_zone_axis_alpha
_diffrn_zone_axis_beta
_diffrn_zone_axis_omega
 7 0.900 -10.5 0.04 230.39
 3 0.900  -9.0 0.02 230.40
loop_
_refln_index_h
_refln_index_k
_refln_index_l
_refln_intensity_meas
_refln_intensity_sigma
_refln_zone_axis_id
 -1  2  0  318.37  16.67  3
  2 -3  1   -3.00   4.50  7
  0  4 -1   21.97   5.79  3
)cif";

inline const std::string sample_experiment = R"yaml(name: sample
inputs:
  structure: model.cif
  exp_data: data.cif_pets
blochwave:
  g_max: 1.5
)yaml";

/// The text with every `old_text` replaced. There must be one.
[[nodiscard]] std::string with(std::string text, std::string_view old_text, std::string_view new_text);
/// The text without what lies from `first` up to `next`, or up to its end.
[[nodiscard]] std::string without(std::string text, std::string_view first, std::string_view next = {});

/// A folder with the three samples. Each reader first replaces its file.
class SampleFolder {
 public:
  SampleFolder();

  void write(std::string_view name, const std::string& text) const { write_text(folder_ / name, text); }
  [[nodiscard]] io::StructureFile structure(const std::string& text, const io::StructureChoice& choice = {});
  [[nodiscard]] io::DataFile data(const std::string& text);
  [[nodiscard]] io::ExperimentFolder experiment(const std::string& text = sample_experiment,
                                                const std::vector<std::string>& overrides = {});

  /// Of the last reading, one to a line.
  [[nodiscard]] const std::string& warnings() const { return warnings_; }
  [[nodiscard]] bool warned(std::string_view phrase) const { return warnings_.find(phrase) != std::string::npos; }

 private:
  [[nodiscard]] io::Warn listen();

  ScratchFolder folder_;
  std::string warnings_;
};

}  // namespace wholestep::testing
