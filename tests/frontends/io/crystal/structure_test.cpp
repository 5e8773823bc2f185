#include <algorithm>

#include "frontends/io/crystal/operators.h"
#include "tests/frontends/io/crystal/samples.h"

namespace wholestep::testing {
namespace {

const std::string unlisted_operators = without(sample_structure, "loop_\n_symmetry", "loop_");

std::vector<std::string> operator_texts(const io::StructureFile& file) {
  std::vector<std::string> texts;
  for (const bloch::SymmetryOperator& op : file.structure.operators) texts.push_back(io::operator_text(op));
  return texts;
}

TEST_CASE("a structure is read by its tags, whatever their order") {
  const bloch::Structure structure = SampleFolder().structure(sample_structure).structure;
  CHECK(structure.cell.angles == bloch::Vector3{90, 100.5, 90});
  CHECK(structure.operators[1].rotation == bloch::Matrix3{{{-1, 0, 0}, {0, 1, 0}, {0, 0, -1}}});
  CHECK(structure.operators[1].translation == bloch::Vector3{0.5, 0.5, 0.5});
  CHECK(structure.sites[0].position == bloch::Vector3{0.4718, 0.12, 0.25});
  CHECK(structure.sites[0].u_aniso == bloch::Displacements{0.011, 0.012, 0.013, 0.0012, 0.0013, 0.0023});
  CHECK_FALSE(structure.sites[1].u_aniso);
  CHECK(structure.sites[1].u_iso == 0.02);
  CHECK(structure.sites[1].occupancy == 0.5);
  CHECK(structure.sites[2].occupancy == 1);
}

TEST_CASE("X1, X2: the first block with atoms is read, unless another is named") {
  SampleFolder folder;
  const std::string text = "data_global\nloop_\n_atom_site_label\n?\n" + sample_structure +
                           with(with(sample_structure, "data_sample", "data_Second"), "0.4718(8)", "0.3");
  CHECK(folder.structure(text).block.name == "sample");
  CHECK(folder.structure(text).other_blocks == std::vector<std::string>{"Second"});
  CHECK(folder.structure(text, {"second"}).structure.sites[0].position[0] == 0.3);
  CHECK(folder.structure(text, {"data_Second"}).block.name == "Second");
  CHECK_FAILS(folder.structure(text, {"global"}), InputError, "choose sample or Second");
  CHECK_FAILS(folder.structure(sample_data), InputError, "model.cif:1: this is not a structure");
}

TEST_CASE("X5: B factors, charges and Fortran's exponents are understood") {
  SampleFolder folder;
  const std::string text = with(with(with(sample_structure, "_U_", "_B_"), "O 0.21", "O2- 2.1D-1"), "Si 0", "Si4+ 0");
  const std::vector<bloch::Site> sites = folder.structure(with(text, "0.02(1)", "0.79")).structure.sites;
  CHECK(sites[0].atomic_number == 14);
  CHECK(sites[1].atomic_number == 8);
  CHECK(sites[1].position[0] == 0.21);
  CHECK(sites[1].u_iso == doctest::Approx(0.0100055).epsilon(1e-5).scale(0));
  CHECK(sites[0].u_aniso->at(0) == doctest::Approx(0.011 / 78.956835).scale(0));
}

TEST_CASE("a label tells the element only where it can mean nothing else") {
  SampleFolder folder;
  const auto element = [&](const std::string& label) {
    return folder.structure(with(sample_structure, "O1 O", label + " ?")).structure.sites[1].atomic_number;
  };
  CHECK(element("Ca1") == 20);
  CHECK(element("C1A") == 6);
  CHECK(element("OW2") == 8);
  CHECK(element("D3") == 1);
  CHECK_FAILS(element("CA1"), InputError, "model.cif:24: _atom_site_label is 'CA1', which does not tell the element");
  CHECK_FAILS(element("Wat1"), InputError, "does not tell the element");
}

TEST_CASE("X5: an atom that is not fully stated is refused by line") {
  SampleFolder folder;
  const auto read_with = [&](std::string_view old_text, std::string_view new_text) {
    return folder.structure(with(sample_structure, old_text, new_text));
  };
  CHECK_FAILS(read_with("0.33", "?"), InputError, "model.cif:24: _atom_site_fract_y is '?', but must be a number");
  CHECK_FAILS(read_with("0.33", "0,33"), InputError, "model.cif:24: _atom_site_fract_y is '0,33'");
  CHECK_FAILS(read_with("0.02(1)", "?"), InputError, "model.cif:24: _atom_site_label is 'O1', an atom with no U or B");
  CHECK_FAILS(read_with("0.02(1)", "0"), InputError, "model.cif:24: _atom_site_U_iso_or_equiv is '0', but must be pos");
  CHECK_FAILS(read_with("(1) 0.5", " 11.0"), InputError, "model.cif:24: _atom_site_occupancy is '11.0'");
  CHECK_FAILS(read_with("O1 O", "O1 Xx"), InputError, "model.cif:24: _atom_site_type_symbol is 'Xx'");
  CHECK_FAILS(read_with("0.0012", "0.02"), InputError, "model.cif:34: _atom_site_aniso_label is 'Si1', whose displ");
  CHECK_FAILS(read_with("Si1 0.011", "Si2 0.011"), InputError, "model.cif:34: _atom_site_aniso_label is 'Si2'");
  CHECK_FAILS(read_with("_cell_length_c", "_other"), InputError, "data_sample has no _cell_length_c");
  CHECK_FAILS(read_with(" 90", " 20"), InputError, "model.cif:2: no cell can have the angles 20, 100.5, 20");
}

TEST_CASE("an ellipsoid with no numbers leaves its atom isotropic") {
  const bloch::Site site = SampleFolder().structure(sample_structure + "O1 . . . . . .").structure.sites[1];
  CHECK_FALSE(site.u_aniso);
  CHECK(site.u_iso == 0.02);
}

TEST_CASE("a hydrogen that is not wanted need not be fully stated") {
  const std::string text = with(sample_structure, "0.03 .", "? .");
  CHECK(SampleFolder().structure(text, {.with_hydrogens = false}).structure.sites.size() == 2);
}

TEST_CASE("X7: listed operators win, and failing those the group's name is used") {
  SampleFolder folder;
  const std::vector<std::string> expected{"x,y,z", "-x+1/2,y+1/2,-z+1/2", "-x,-y,-z", "x+1/2,-y+1/2,z+1/2"};
  for (const std::string& text :
       {without(sample_structure, "_symmetry_space", "loop_"), with(sample_structure, "P 21/n", "P 1"),
        with(sample_structure, "1/2+z", "Z+0.5"), with(unlisted_operators, "P 21/n", "P21/n"),
        with(unlisted_operators, "H-M 'P 21/n'", "Hall '-P 2yn'"),
        unlisted_operators + "_space_group_name_Hall '-P -2xab;-2yabc'\n"}) {
    CAPTURE(text);
    CHECK(std::ranges::is_permutation(operator_texts(folder.structure(text)), expected));
    CHECK(folder.warnings() == "");
  }
  CHECK(io::parse_operator("-y,x-y,z+0.667")->translation[2] == 2.0 / 3);
}

TEST_CASE("X7: symmetry that is missing, open or wrong is never passed over") {
  SampleFolder folder;
  const std::string cubic = with(with(with(unlisted_operators, "6.2", "5.1"), "7.3", "5.1"), "100.5(1)", "90");
  CHECK(folder.structure(with(cubic, "P 21/n", "F d -3 m")).structure.operators.size() == 192);
  CHECK(folder.warned("model.cif:8: no operators are listed, and 'F d -3 m' leaves the setting open"));
  CHECK_FAILS(folder.structure(with(unlisted_operators, "P 21/n", "P 7")), InputError, "model.cif:8: ");
  CHECK_FAILS(folder.structure(with(unlisted_operators, "'P 21/n'", "?")), InputError, "names no space group");
  CHECK_FAILS(folder.structure(with(sample_structure, "'-x, -y, -z'\n", "")), InputError,
              "model.cif:11: the symmetry operators do not form a group");
  for (const char* text : {"x,y", "x,y,y", "x,y,z+", "x,y,z+1/0", "a,b,c", "x,y,0.5z"}) {
    CHECK_FAILS(folder.structure(with(sample_structure, "-x, -y, -z", text)), InputError, "model.cif:13: ");
  }
}

TEST_CASE("operators must fit the cell") {
  SampleFolder folder;
  const auto with_gamma = [](const std::string& text, const std::string& gamma) {
    return with(with(text, "100.5(1)", "90"), "gamma 90", "gamma " + gamma);
  };
  CHECK_FAILS(folder.structure(with_gamma(sample_structure, "105")), InputError,
              "model.cif:12: _symmetry_equiv_pos_as_xyz is '1/2-x, 1/2+y, 1/2-z', which does not fit");
  CHECK_NOTHROW((void)folder.structure(with_gamma(sample_structure, "90.5")));
  const std::string bare = with(unlisted_operators, "P 21/n", "P 21/m");
  CHECK_FAILS(folder.structure(with_gamma(bare, "105")), InputError, "whose operator -x,y+1/2,-z does not fit");
  CHECK_NOTHROW((void)folder.structure(with_gamma(bare, "90.5")));
  CHECK(folder.warned("'P 1 21/m 1' is assumed"));
  CHECK_NOTHROW((void)folder.structure(with_gamma(with(bare, "P 21/m", "P 1 1 21/m"), "105")));
  CHECK(folder.warnings() == "");
}

TEST_CASE("X7: an ellipsoid belongs to one atom, though that may be listed again") {
  SampleFolder folder;
  const std::string second_row = "Si1 0.02 0.02 0.02 0 0 0\n";
  CHECK_FAILS(folder.structure(with(sample_structure, "O1 O", "Si1 O")), InputError,
              "model.cif:24: _atom_site_label is 'Si1', as on line 23");
  CHECK_FAILS(folder.structure(sample_structure + second_row), InputError,
              "model.cif:35: _atom_site_aniso_label is 'Si1', which already has displacements on line 34");
  const std::string again = with(sample_structure, "O1 O 0.21 0.33 -0.14", "Si1 Si 0.5282 -0.12 0.75");
  CHECK(folder.structure(again).structure.sites.size() == 3);
  CHECK(folder.structure(again + second_row).structure.sites[0].u_aniso->front() == 0.011);
}

TEST_CASE("an ellipsoid that is not positive definite can still give a U_eq") {
  SampleFolder folder;
  const std::string text = with(sample_structure, "0.0012", "0.02");
  CHECK_FAILS(folder.structure(text), InputError, "inputs.isotropic_displacements_only would start from");
  folder.write("model.cif", text);
  CHECK_NOTHROW((void)folder.experiment(sample_experiment, {"inputs.isotropic_displacements_only=true"}));
  CHECK_FAILS(folder.structure(with(text, "0.011", "-0.1"), {.isotropic_only = true}), InputError, "U_eq is not pos");
}

TEST_CASE("disorder groups are read, and group 0 is none") {
  const std::string text =
      sample_structure + "loop_\n_atom_site_disorder_assembly\n_atom_site_disorder_group\n. 0 A -1 . .";
  const std::vector<bloch::Site> sites = SampleFolder().structure(text).structure.sites;
  CHECK(sites[0].disorder == bloch::Disorder{});
  CHECK(sites[1].disorder == bloch::Disorder{"A", "-1"});
  CHECK(sites[2].disorder == bloch::Disorder{});
}

}  // namespace
}  // namespace wholestep::testing
