// Whole decks and experiments, through all that reads them before anything is compiled, and the words of a command.

#include <fmt/core.h>
#include <wholestep/case.h>

#include <regex>

#include "frontends/bloch/refinement/restraints.h"
#include "frontends/io/crystal/experiment_file.h"
#include "frontends/io/crystal/structure_file.h"
#include "frontends/io/spelling.h"
#include "tests/fuzz/target.h"

// It takes the place of the library's, so that a large mesh is refused and not laid out.
std::int64_t wholestep::memory_limit() { return 4 << 20; }

namespace wholestep::fuzz {
namespace {

void parse_case(std::string_view text) {
  const Case loaded = load(Config::from_toml(text));
  require(loaded.steps() >= 0 && loaded.dt() > 0);
}

/// Without comments, and on small meshes.
Seeds case_seeds() {
  Seeds seeds = contents_of(samples_in("examples", ".toml"));
  for (std::string& seed : seeds) {
    seed = std::regex_replace(seed, std::regex(" *#.*"), "");
    seed = std::regex_replace(seed, std::regex(R"((\nn[xyz] = )\d\d+)"), "$018");
  }
  return seeds;
}

Seeds drbx_seeds() {
  Seeds seeds = case_seeds();
  std::erase_if(seeds, [](const std::string& seed) { return seed.find("components") == std::string::npos; });
  for (const char* rest :
       {"'hasegawa_wakatani'\n[grid]\nn = 8\n[run]\nblocks = 4\nsave_frames = true\n[autodiff]\nparameter = 'gradient'",
        "'sol_flux_tube'\n[open_slab]\nshape = [1, 1, 8]\n[sol_flux_tube]\nsound_speed = 2\n[run]\nreport_every = 10",
        "'sol_recycling'\n[scan]\nupstream_density = [1.0, 2.0]\n[output]\ncase_name = 'a'",
        "'detachment_sd1d'\n[detachment_sd1d]\nny = 8\nlength_xpt = 4.0", "'fci_differentiable'",
        "'stellarator_turbulence'\n[shifted_torus]\nshape = [6, 6, 4]\n[run]\nsteps = 1\ndt = 0.01",
        "'stellarator_turbulence'\n[rotating_ellipse]\nshape = [6, 6, 4]\n[run]\nsteps = 1\ndt = 0.01"}) {
    seeds.push_back(fmt::format("[model]\nbackend = {}\n", rest));
  }
  return seeds;
}

/// The rest of an experiment on a small molecule, of which one atom has two places.
void parse_restraints(std::string_view text) {
  static const bloch::Structure molecule =
      io::read_structure(file_with("data_a _space_group_IT_number 2 _cell_length_a 7 _cell_length_b 8 _cell_length_c 9 "
                                   "_cell_angle_alpha 90 _cell_angle_beta 90 _cell_angle_gamma 90 "
                                   "loop_ _atom_site_label _atom_site_fract_x _atom_site_fract_y _atom_site_fract_z "
                                   "_atom_site_U_iso_or_equiv _atom_site_occupancy\n"
                                   "C1 .3 .25 .25 .02 1 C2 .51 .25 .25 .02 1 N1 .23 .42 .25 .02 1 H1 .25 .19 .35 .03 1 "
                                   "O1A .59 .11 .25 .02 .6 O1B .59 .2 .37 .02 .4 Na1 0 0 0 .02 1\n"))
          .structure;
  const std::string file = fmt::format("name: a\ninputs:\n  structure: a.cif\n{}", text);
  const bloch::Settings settings = io::read_experiment_file(file_with(file, "experiment.yaml")).settings;
  const bloch::Crystal crystal(molecule, settings, io::ignore_warning);
  const bloch::Restraints restraints(crystal, settings.refinement.restraints);
  require(std::ssize(restraints.penalties(crystal.atoms())) == restraints.size());
}

Seeds restraint_seeds() {
  return {"  load_hydrogens: true\n  add_hydrogens: { N1: 3, C1: 2 }\nsample:\n  twins: { '-h,-k,l': 0.3 }\n",
          "refinement:\n  anisotropic: [Na1, O]\n  fix: { positions: [C1], adp: [all] }\n  free: { occupancy: [Na] }\n"
          "  disorder:\n    end: { A: [O1A], B: [O1B] }\n  hydrogens: riding\n",
          "refinement:\n  anisotropic: all\n  restraints:\n    bonds: { weight: 1, sigma: 0.1, form: flat }\n"
          "    distances: { C O: [1.3, 0.02], Na1-C1: [4, 1] }\n    angles: { N1 C1 C2: [109.5, 2] }\n"
          "    displacements: { C2: [0.005, 0.001] }\n    isotropic: { N: 0.1 }\n    similar: { C: 0.01 }\n"
          "    rigid: { all: 0.002 }\n"};
}

/// The first byte chooses the flag: --vary, --memory, or --set for a deck or for an experiment.
void parse_flag(std::string_view input) {
  if (input.empty()) return;
  const std::string text(input.substr(1));
  config::Document document = config::parse_document("a.b = 1\nc = [2]", "deck");
  switch (input.front()) {
    case 'v': require(!parse_scan_axis(text).values.empty()); break;
    case 'm': require(io::parse_byte_count("--memory", text) > 0); break;
    default: config::apply_override(document, text, input.front() == 't' ? config::Syntax::toml : config::Syntax::yaml);
  }
}

Seeds flag_seeds() {
  return {"va=0.1,1,+5", "va=0.5:2:4", "m1.5GiB", "ta.b=1.d-3", "tc.'d'={ expr = 'a' }", "ya.b=[1, {c: d}]"};
}

}  // namespace

std::vector<Target> case_targets() {
  return {{"case", parse_case, case_seeds},
          {"drbx", parse_case, drbx_seeds},
          {"restraints", parse_restraints, restraint_seeds},
          {"flags", parse_flag, flag_seeds}};
}

}  // namespace wholestep::fuzz
