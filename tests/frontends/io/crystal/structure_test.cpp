#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/io/crystal/symmetry_notation.h"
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

TEST_CASE("labels and symbols tell the element as databases mean them, and the formula settles any doubt") {
  SampleFolder folder;
  const auto element = [&](const std::string& names, const std::string& formula = "?") {
    const std::string text = with(sample_structure, "O1 O", names) + "_chemical_formula_sum '" + formula + "'\n";
    return folder.structure(text).structure.sites[1].atomic_number;
  };
  for (const std::string name :
       {"OW2", "Ow", "Wat1", "WAT", "WatX2", "Wa1", "OH", "OH1", "O-H1", "Oh", "Oxy", "O(1)"}) {
    CAPTURE(name);
    CHECK(element(name + " ?") == 8);
    CHECK(element("A1 " + name) == 8);
  }
  for (const auto& [label, number] : std::map<std::string, int>{{"Ca1", 20},
                                                                {"CaM1", 20},
                                                                {"C1A", 6},
                                                                {"D3", 1},
                                                                {"HN1", 1},
                                                                {"Fe3+M1", 26},
                                                                {"SiT", 14},
                                                                {"MG1", 12},
                                                                {"NH4", 7},
                                                                {"W1", 74},
                                                                {"Ho1", 67}}) {
    CAPTURE(label);
    CHECK(element(label + " ?") == number);
  }
  CHECK(element("Wa1 W") == 74);
  CHECK(element("A1 H2O") == 8);
  CHECK(element("A1 CA") == 20);
  CHECK(element("W1 ?", "H2 O3 Si") == 8);
  CHECK(element("Ho1 ?", "H2 O3 Si") == 1);
  CHECK(element("CA1 ?", "Ca O3 Si") == 20);
  CHECK(element("CA1 ?", "C2 H5 N O2") == 6);
  CHECK_FAILS(element("CA1 ?"), InputError, "model.cif:24: _atom_site_label is 'CA1', which does not tell the element");
  for (const char* label : {"CA1 ?", "Wa1 ?", "Vac ?", "M1 ?"}) {
    CHECK_FAILS(element(label, "C Ca O4 W"), InputError, "does not tell the element");
  }
}

TEST_CASE("beta is 2 pi² U times the reciprocal lengths, and an ellipsoid may be in the loop of atoms") {
  SampleFolder folder;
  const auto u = folder.structure(with(sample_structure, "aniso_U", "aniso_beta")).structure.sites[0].u_aniso.value();
  const double sine = std::sin(100.5 * std::numbers::pi / 180);
  const double unit = 1 / (2 * std::numbers::pi * std::numbers::pi);
  CHECK(u[1] == doctest::Approx(0.012 * unit * 6.2 * 6.2).scale(0));
  CHECK(u[4] == doctest::Approx(0.0013 * unit * 5.1 * 7.3 * sine * sine).scale(0));

  std::string joined = without(sample_structure, "Si1 Si", "_atom_site_aniso_U_11");
  joined = with(joined, "Si1 0.011", "Si1 Si 0.47 0.12 0.25 0.009 1 0.011");
  CHECK(folder.structure(joined).structure.sites[0].u_aniso->front() == 0.011);
}

TEST_CASE("X5: an atom that is not fully stated is refused by line") {
  SampleFolder folder;
  const auto read_with = [&](std::string_view old_text, std::string_view new_text) {
    return folder.structure(with(sample_structure, old_text, new_text));
  };
  CHECK_FAILS(read_with("0.33", "?"), InputError, "model.cif:24: _atom_site_fract_y is '?', but must be a number");
  CHECK_FAILS(read_with("0.33", "0,33"), InputError, "model.cif:24: _atom_site_fract_y is '0,33'");
  CHECK_FAILS(read_with("(1) 0.5", " 11.0"), InputError, "model.cif:24: _atom_site_occupancy is '11.0'");
  CHECK_FAILS(read_with("O1 O", "O1 Xx"), InputError, "model.cif:24: _atom_site_type_symbol is 'Xx'");
  CHECK_FAILS(read_with("Si1 0.011", "Si2 0.011"), InputError, "model.cif:34: _atom_site_aniso_label is 'Si2'");
  CHECK_FAILS(read_with("_cell_length_c", "_other"), InputError, "data_sample has no _cell_length_c");
  CHECK_FAILS(read_with(" 90", " 20"), InputError, "model.cif:2: no cell can have the angles 20, 100.5, 20");
}

TEST_CASE("an ellipsoid finds its atom without the hyphens and capitals of the label") {
  CHECK(SampleFolder().structure(with(sample_structure, "Si1 Si", "SI-1 Si")).structure.sites[0].u_aniso);
}

TEST_CASE("an ellipsoid with no numbers, or only zeros, leaves its atom isotropic") {
  for (const char* row : {"O1 . . . . . .", "O1 0 0 0 0 0 0"}) {
    const bloch::Site site = SampleFolder().structure(sample_structure + row).structure.sites[1];
    CHECK_FALSE(site.u_aniso);
    CHECK(site.u_iso == 0.02);
  }
}

TEST_CASE("a hydrogen that is not wanted need not be fully stated") {
  const std::string text = with(sample_structure, "0.4 -0.2", "? ?");
  CHECK(SampleFolder().structure(text, {.with_hydrogens = false}).structure.sites.size() == 2);
}

TEST_CASE("X7: listed operators win, and failing those the group's name is used") {
  SampleFolder folder;
  const std::vector<std::string> expected{"x,y,z", "-x+1/2,y+1/2,-z+1/2", "-x,-y,-z", "x+1/2,-y+1/2,z+1/2"};
  for (const std::string& text :
       {without(sample_structure, "_symmetry_space", "loop_"), with(sample_structure, "P 21/n", "see text"),
        with(sample_structure, "1/2+z", "Z+0.5"), with(unlisted_operators, "P 21/n", "P21/n"),
        with(unlisted_operators, "H-M 'P 21/n'", "Hall '-P 2yn'"),
        unlisted_operators + "_space_group_name_Hall '-P -2xab;-2yabc'\n"}) {
    CAPTURE(text);
    CHECK(std::ranges::is_permutation(operator_texts(folder.structure(text)), expected));
    CHECK(folder.warnings() == "");
  }
  CHECK(io::parse_operator("-y,x-y,z+0.667")->translation[2] == 2.0 / 3);
}

/// With these items for its symmetry, and rows of a label and three coordinates.
std::string bare_structure(const bloch::Cell& cell, const std::string& items, const std::string& atoms) {
  std::string text = "data_bare\n" + items + "\n";
  for (int i = 0; i < 3; ++i) {
    text += fmt::format("_cell_length_{} {}\n_cell_angle_{} {}\n", "abc"[i], cell.lengths[i],
                        std::array{"alpha", "beta", "gamma"}[i], cell.angles[i]);
  }
  return text + "loop_ _atom_site_label _atom_site_fract_x _atom_site_fract_y _atom_site_fract_z\n" + atoms;
}

constexpr bloch::Cell cube{{8.08, 8.08, 8.08}, {90, 90, 90}};

TEST_CASE("the names of space groups are read as databases write them") {
  constexpr bloch::Cell rhombohedron{{5.1, 5.1, 5.1}, {55, 55, 55}};
  constexpr bloch::Cell hexagonal{{5, 5, 13}, {90, 90, 120}};
  constexpr bloch::Cell oblique{{5, 6, 7}, {90, 90, 105}};
  const auto name = [](const std::string& text) { return "_space_group_name_H-M_alt '" + text + "'\n"; };
  const auto code = [](const std::string& text) { return "_space_group.IT_coordinate_system_code " + text; };
  SampleFolder folder;
  for (const auto& [cell, items, hall] : std::vector<std::tuple<bloch::Cell, std::string, std::string>>{
           {cube, name("F d -3 m Z"), "-F 4vw 2vw 3"},
           {cube, name("Fd-3mZ"), "-F 4vw 2vw 3"},
           {cube, name("F d 3 m :2"), "-F 4vw 2vw 3"},
           {cube, name("F d -3 m 2"), "-F 4vw 2vw 3"},
           {cube, name("F 41/d -3 2/m (origin choice 2)"), "-F 4vw 2vw 3"},
           {cube, name("F d -3 m") + code("2"), "-F 4vw 2vw 3"},
           {cube, "_space_group_IT_number 227\n" + code("2"), "-F 4vw 2vw 3"},
           {cube, name("F d -3 m S"), "F 4d 2 3 -1d"},
           {cube, name("F d -3 m") + code("1"), "F 4d 2 3 -1d"},
           {cube, name("P m m n") + code("2abc"), "-P 2ab 2a"},
           {cube, name("P 21/n 21/m 21/a"), "-P 2ac 2n"},
           {cube, name("I 4/m 2/m 2/m"), "-I 4 2"},
           {cube, name("P2(1)2(1)2(1)"), "P 2ac 2ab"},
           {cube, name("P2~1~/c"), "-P 2ybc"},
           {cube, "_space_group_IT_number 14\n" + code("b2"), "-P 2yn"},
           {oblique, name("P 21/m"), "-P 2c"},
           {oblique, name("P 21/b"), "-P 2bc"},
           {rhombohedron, name("R -3 c R"), "-P 3* 2n"},
           {rhombohedron, name("R -3 c"), "-P 3* 2n"},
           {rhombohedron, "_space_group_IT_number 167", "-P 3* 2n"},
           {hexagonal, name("R -3 c H"), "-R 3 2\"c"},
           {hexagonal, name("R -3 2/c :H"), "-R 3 2\"c"},
           {hexagonal, name("R 3 c {hexagonal axes}"), "R 3 -2\"c"}}) {
    CAPTURE(items);
    const io::StructureFile file = folder.structure(bare_structure(cell, items, "C 0.1 0.2 0.3"));
    CHECK(io::identify(file.structure.operators).value().hall == hall);
  }
}

TEST_CASE("an origin that is left open is the one that suits the atoms, and is never guessed") {
  SampleFolder folder;
  const std::string name = "_space_group_name_H-M_alt 'F d -3 m'\n";
  const auto magnesium_in_spinel = [&](const std::string& items, const std::string& atoms) {
    const bloch::Structure structure = folder.structure(bare_structure(cube, items, atoms)).structure;
    return bloch::atoms_in_cell(structure.operators, structure.sites[0]);
  };
  const std::string formula = "_chemical_formula_sum 'Al2 Mg O4'";
  CHECK(magnesium_in_spinel(name + formula, "Mg .125 .125 .125 Al .5 .5 .5 O .2624 .2624 .2624") == 8);
  CHECK(folder.warned("only 'F d -3 m :2' suits the atoms"));
  CHECK(magnesium_in_spinel(name + formula, "Mg 0 0 0 Al .625 .625 .625 O .3874 .3874 .3874") == 8);
  CHECK(magnesium_in_spinel(name + "_chemical_formula_sum Mg _cell_formula_units_Z 16", "Mg 0 0 0") == 16);
  CHECK_FAILS(magnesium_in_spinel(name, "Mg 0 0 0"), InputError,
              "model.cif:2: _space_group_name_H-M_alt is 'F d -3 m', which has two choices of origin");
}

TEST_CASE("operators, symbols and the number must be of one group, though of any origin") {
  SampleFolder folder;
  const auto read_with = [&](const std::string& items) {
    // Those of P 32 2 1, with the origin moved by a third along c.
    const std::string list =
        "\nloop_ _symmetry_equiv_pos_as_xyz x,y,z -y,x-y,z+2/3 -x+y,-x,z+1/3 x-y,-y,-z y,x,-z+2/3 -x,-x+y,-z+1/3";
    return folder.structure(bare_structure({{4.9, 4.9, 5.4}, {90, 90, 120}}, items + list, "Si 0.47 0 0"));
  };
  CHECK(io::identify(read_with("_space_group_name_H-M_alt P3221 _space_group_IT_number 154").structure.operators)
            .value()
            .number == 154);
  CHECK(folder.warnings() == "");
  for (const char* other : {"_space_group_name_H-M_alt 'P 31 2 1'", "_symmetry_Int_Tables_number 152",
                            "_space_group_name_Hall 'P 31 2\"'", "_space_group_name_H-M_alt 'P 62 2 2'"}) {
    CHECK_FAILS(read_with(other), InputError, "but the symmetry of line 3 is P 32 2 1 (number 154); correct or remove");
  }
  CHECK_FAILS(folder.structure(unlisted_operators + "_space_group_IT_number 15"), InputError,
              "is P 1 21/n 1 (number 14)");
  for (const char* loose : {"P 21/c", "P 1"}) {
    CHECK(folder.structure(with(sample_structure, "P 21/n", loose)).structure.operators.size() == 4);
    CHECK(folder.warned("is P 1 21/n 1 (number 14), which is used"));
  }
}

TEST_CASE("X7: symmetry that is missing or wrong is never passed over") {
  SampleFolder folder;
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
  const std::string bare = with(unlisted_operators, "P 21/n", "P 1 21/m 1");
  CHECK_FAILS(folder.structure(with_gamma(bare, "105")), InputError, "whose operator -x,y+1/2,-z does not fit");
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

TEST_CASE("an occupancy that was refined to below 0 starts from 0") {
  SampleFolder folder;
  CHECK(folder.structure(with(sample_structure, "(1) 0.5", " -0.02(3)")).structure.sites[1].occupancy == 0);
  CHECK(folder.warned("model.cif:24: O1 has a negative occupancy"));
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
