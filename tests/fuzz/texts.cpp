// The files that people write.

#include <fmt/core.h>
#include <wholestep/linalg.h>

#include "frontends/io/config/formula.h"
#include "frontends/io/crystal/block_reader.h"
#include "frontends/io/crystal/refined_cif.h"
#include "frontends/io/crystal/synthetic_data.h"
#include "frontends/io/magnetic/device_file.h"
#include "frontends/plasma/fci/devices/tokamak.h"
#include "frontends/workflows/models/model.h"
#include "tests/fuzz/target.h"

namespace wholestep::fuzz {
namespace {

void parse_expression(std::string_view text) {
  const config::Expression terms = config::parse_expression(text, "key");
  config::Variables variables;
  for (const config::Term& term : terms) {
    if (const auto* name = std::get_if<std::string>(&term)) variables.emplace(*name, 0.5);
  }
  require(config::evaluate(terms, variables).size() == 1);
}

Seeds expression_seeds() {
  return {"2pi*sin(x)^2 - max(a:b, 1.5e-3, -y)/(3 + exp(z) % 2)", "H(x)*abs(π)**-.5 + min(log(t), sqrt(cos(tan(e))))"};
}

/// What is printed must read back as the same, and what links must evaluate.
void parse_deck(std::string_view text) {
  const config::Document document = config::parse_document(text, "deck");
  for (const auto& [key, entry] : document) {
    if (std::holds_alternative<config::Table>(entry.value) || std::holds_alternative<config::Unusable>(entry.value))
      continue;
    config::Document again;
    config::apply_override(again, "key=" + config::to_toml(entry.value));
    require(config::to_toml(again.at({"key"}).value) == config::to_toml(entry.value));
    require(config::parse_document(config::to_toml(key) + " = 0", "deck").contains(key));
  }
  for (const auto& [key, entry] : document) {
    if (!std::holds_alternative<config::ExpressionText>(entry.value)) continue;
    const config::Formula formula(document, key, {"x", "y", "z", "t"});
    require(formula.evaluate({{"x", 0.1}, {"y", 0.2}, {"z", 0.3}, {"t", 0.0}}).size() == 1);
  }
}

/// The tables that follow those of a small grid. What is read must become a system, or be refused.
void parse_equations(std::string_view text) {
  for (const char* space : {"spectral", "grid"}) {
    try {
      config::Config deck = config::Config::from_toml(
          fmt::format("model = {{ kind = 'equations', space = '{}' }}\nmesh = {{ nx = 8, ny = 6, lx = 1, ly = 2 }}\n{}",
                      space, text));
      const workflows::Model model = workflows::read_model(deck);
      model.system.validate();
      model.check();
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the other space may take it.
    }
  }
}

Seeds equation_seeds() {
  return {
      "[parameters]\na = 2\n[define]\np = 'inverse_laplacian(w)'\n[equations]\nw = '-bracket(p, w) + "
      "a*laplacian(w)^2'\n"
      "z = 'i*ddx(ddx(z)) + abs(z)^2*exp(conj(z))/(1 + t)'\n[diagnostics]\nm = 'mean(where(w < 0, z, x), y) + "
      "max(w)'\n",
      "[solve]\np = 'diffuse(k, p) - p = mean(u)'\n[define]\nv = 'ddy(p)'\n[equations]\nu = 'laplacian(u^3) - "
      "advect(u, v, 1)'\n"
      "[fields.k]\nfunction = '1 + x'\n[boundaries]\nu.y = 'periodic'\np.y = 'periodic'\nu.x_low = { flux = 'ddx(v)' "
      "}\n"
      "u.x_high = { robin = { a = 1, b = 'k', value = 'sin(t)' } }\np.x = { neumann = 'u' }\nv.x = { dirichlet = 0 "
      "}\n"};
}

void parse_experiment(std::string_view text) {
  std::ignore = io::read_experiment_file(file_with(text, "experiment.yaml"));
}

Seeds experiment_seeds() {
  Seeds seeds = contents_of(samples_in("examples", ".yaml"));
  seeds.emplace_back(
      "---\nname: &n \"\\u00e9\"\ninputs: {structure: *n, exp_data: [a, 'b'], multi_dataset: yes}\n"
      "sample:\n  mean_thickness_by_dataset:\n    ? a\n    : !!float 5\n  thicknesses:\n  - 1\n...\n");
  return seeds;
}

/// Whatever text came in, what is written is one block with no slip of syntax, and with so many rows in this column.
void require_clean_cif(const std::string& text, std::string_view tag, std::size_t rows) try {
  const std::vector<io::cif::Block> blocks =
      io::cif::read_blocks(file_with(text), [](std::string_view) { std::abort(); });
  require(blocks.size() == 1 && io::cif::BlockReader("", blocks[0], io::ignore_warning).column(tag).size() == rows);
} catch (const InputError&) {
  std::abort();
}

void parse_structure(std::string_view text) {
  static io::ExperimentFolder inputs = io::load_experiment(samples_in("examples", ".yaml").front());
  inputs.model = io::read_structure(file_with(text));
  require_clean_cif(io::refined_cif(inputs, {.structure = inputs.structure()}), "_atom_site_label",
                    inputs.structure().sites.size());
}

Seeds structure_seeds() {
  Seeds seeds = contents_of(samples_in("examples", ".cif"));
  for (const char* symmetry : {"name_Hall '-P 2yn'", "name_H-M_alt 'P 21/n'", "IT_number 14"}) {
    seeds.push_back(fmt::format(
        "data_a\n_space_group_{}\n_cell_length_a 5.1(2) _cell_length_b 6 _cell_length_c 7D0 _cell_angle_alpha 90\n"
        "_cell_angle_beta 100 _cell_angle_gamma 90\n_chemical_name_common\n;\ntext\n;\n_chemical_formula_sum 'open\n"
        "loop_ _atom_site_label _atom_site_fract_x _atom_site_fract_y _atom_site_fract_z _atom_site_B_iso_or_equiv\n"
        "_atom_site_occupancy _atom_site_disorder_group _atom_site_calc_flag\n\"O1'\" .1 .2 .3 1 .5 1 d H2 0 0 0 2 . . "
        "dum\n",
        symmetry));
  }
  return seeds;
}

void parse_data(std::string_view text) {
  const bloch::Measurement data = io::read_data(file_with(text)).measurement;
  require_clean_cif(io::synthetic_data(data, std::string(text.substr(0, 100))), "_diffrn_zone_axis_id",
                    data.frames.size());
}

Seeds data_seeds() {
  bloch::Measurement data = io::read_data(samples_in("examples", ".cif_pets").front()).measurement;
  data.frames.resize(2);
  for (bloch::Frame& frame : data.frames) frame.observations.resize(2);
  return {io::synthetic_data(data, "")};
}

void parse_device(std::string_view text) {
  const plasma::fci::MagneticDevice device = io::read_device(file_with(text));
  if (const auto* file = std::get_if<plasma::fci::Geqdsk>(&device)) std::ignore = plasma::fci::Tokamak(*file);
}

/// Circular surfaces round (2, 0), with spaces between the numbers.
std::string circular_geqdsk() {
  std::string text = "0 5 5\n2 2 2 1 0 2 0 0 .25 1 1 0 0 0 0 0 0 0 0 0\n";
  for (int profile = 0; profile < 4; ++profile) text += "1 1 1 1 1\n";
  for (const double z : {-1.0, -0.5, 0.0, 0.5, 1.0})
    text += fmt::format("{0} {1} {2} {1} {0}\n", z * z + 1, z * z + 0.25, z * z);
  return text + ".25 .25 .25 .25 .25\n0 4\n1.2 -.8 2.8 -.8 2.8 .8 1.2 .8\n";
}

Seeds device_seeds() {
  constexpr int points = 6;
  std::string geqdsk = fmt::format("{:48}{:4}{:4}{:4}\n", "seed", 0, points, points);
  const auto add_numbers = [&](int count) {
    for (int i = 1; i <= count; ++i)
      geqdsk += fmt::format("{:16.9e}{}", 1 + 0.1 * i, i % 5 == 0 || i == count ? "\n" : "");
  };
  for (const int count : {20, points, points, points, points, points * points, points}) add_numbers(count);
  geqdsk += "    3    3\n";
  for (const int count : {6, 6}) add_numbers(count);
  return {geqdsk, circular_geqdsk(),
          "periods 1\nbegin filament\nmirror NIL\n1 0 0 5\n2 0 0 5\n2 0 1 5\n1 0 0 0 1 coil\nend\n",
          R"({"nfp": 2, "stellsym": true, "order": 1, "n_segments": 8, "dofs_currents": [1e5],
              "dofs_curves": [[[1, 0, 0.3], [0.2, 0, 0], [0, 0.3, 0]]]})"};
}

/// Each term has an operand with an axis for each of its letters and dots.
void parse_subscripts(std::string_view text) {
  // Longer ones would have too many elements.
  if (text.size() > 16) return;
  std::vector<Shape> shapes(1);
  for (const char letter : text.substr(0, text.find("->"))) {
    if (letter == ',') shapes.emplace_back();
    if (letter == '.' || letter >= 'A') shapes.back().push_back(1 + (letter & 1));
  }
  std::vector<Tensor> operands;
  for (const Shape& shape : shapes) operands.push_back(ones(shape));
  try {
    require(min(einsum(text, operands)).item() >= 1);
  } catch (const ModelError&) {  // NOLINT(bugprone-empty-catch): it is how the library refuses a call.
  }
}

Seeds subscript_seeds() { return {"ij,jk->ik", "...ii, a->...a", "aB,Bc,c"}; }

}  // namespace

std::vector<Target> text_targets() {
  return {{"expression", parse_expression, expression_seeds},
          {"deck", parse_deck, [] { return contents_of(samples_in("examples", ".toml")); }},
          {"equations", parse_equations, equation_seeds},
          {"experiment", parse_experiment, experiment_seeds},
          {"structure", parse_structure, structure_seeds},
          {"data", parse_data, data_seeds},
          {"device", parse_device, device_seeds},
          {"einsum", parse_subscripts, subscript_seeds}};
}

}  // namespace wholestep::fuzz
