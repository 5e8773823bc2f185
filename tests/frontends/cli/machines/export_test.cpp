#include <wholestep/exported.h>

#include "tests/frontends/cli/machines.h"

namespace wholestep::testing {
namespace {

using Arrays = std::map<std::string, Array>;

constexpr double export_rounding = 1e-12;
using Names = std::vector<std::string>;

/// An export is one program where `run` has three, and may be for a plainer processor.

const Arguments to_file{"--export", "case.wsx"};

Names names_of(const std::vector<ExportedProgram::Value>& values) {
  Names names;
  names.reserve(values.size());
  for (const ExportedProgram::Value& value : values) names.push_back(value.name);
  return names;
}

Arrays call(const ExportedProgram& program, const Arrays& by_name) {
  std::vector<Array> arguments;
  for (const std::string& name : names_of(program.arguments())) arguments.push_back(by_name.at(name));
  const std::vector<Array> results = program(arguments);
  Arrays named;
  for (std::size_t i = 0; i < results.size(); ++i) named[program.results()[i].name] = results[i];
  return named;
}

/// Other values than the deck's, to show that the export has not kept those.
const Arguments changes = set({"parameters.kappa=0.5", "time.dt=0.02", "time.steps=7", "time.average_after=2"});

/// Those of the small deck with the changes. The workspace is left with the results of that run.
Arrays changed_arguments(const Workspace& workspace) {
  workspace.run(changes);
  return {{"vorticity", workspace.history().frame("vorticity", 0)},
          {"density", workspace.history().frame("density", 0)},
          {"alpha", Array::scalar(1.0)},
          {"kappa", Array::scalar(0.5)},
          {"nu", Array::scalar(0.0)},
          {"mu", Array::scalar(0.0)},
          {"dt", Array::scalar(0.02)},
          {"steps", Array::scalar(std::int64_t{7})},
          {"average_after", Array::scalar(std::int64_t{2})}};
}

void check_exported_gradient(const Arguments& question, const Names& result_names) {
  const Workspace workspace;
  workspace.study("compile", question + to_file);
  const ExportedProgram program(workspace.path("case.wsx"));
  CHECK(names_of(program.results()) == result_names);
  const Arrays results = call(program, changed_arguments(workspace));
  workspace.study("grad", question + changes);
  for (const auto& [name, expected] : io::read_npz(workspace.output("gradient.npz")).arrays) {
    CHECK_MESSAGE(relative_error(results.at(name), expected) < export_rounding, name);
  }
}

TEST_CASE("an exported run agrees with the command") {
  const Workspace workspace;
  check_mentions(workspace.study("compile", to_file).out, {"device: cpu", "case.wsx"});
  const ExportedProgram program(workspace.path("case.wsx"));
  CHECK(names_of(program.arguments()) == Names{"vorticity", "density", "alpha", "kappa", "nu", "mu", "dt", "steps"});
  const Arrays results = call(program, changed_arguments(workspace));
  for (const auto& [name, expected] : workspace.final_fields().arrays) {
    CHECK_MESSAGE(relative_error(results.at(name), expected) < export_rounding, name);
  }
  CHECK(relative_error(results.at("energy").item<double>(), workspace.summary_number("/diagnostics/energy")) < 1e-12);
}

TEST_CASE("an exported gradient in reverse mode agrees with the command") {
  check_exported_gradient({"--of", "energy", "--wrt", "density,kappa"}, {"value", "d_density", "d_kappa"});
}

TEST_CASE("an exported gradient of a time average in forward mode agrees with the command") {
  check_exported_gradient({"--of", "average_flux", "--wrt", "kappa,alpha", "--mode", "forward"},
                          {"value", "d_kappa", "d_alpha"});
}

TEST_CASE("a node with no GPU exports for one that has") {
  const FreshCache fresh;
  Workspace workspace;
  workspace.set_environment(login_node());
  check_mentions(workspace.study("compile", to_file + Arguments{"--arch", "sm_80"}).out,
                 {"rate of vorticity", "registers"});
  check_mentions(read_text(workspace.path("case.wsx")), {"sm_80"});
}

TEST_CASE("an export that cannot be made is refused") {
  const Workspace workspace;
  const Arguments by_field{"--of", "flux", "--wrt", "density", "--mode", "forward"};
  check_refusal(workspace.try_study("compile", to_file + by_field), {"density", "--mode reverse"});
  check_refusal(workspace.try_study("compile", {"--export", "absent/case.wsx"}), {"absent"});
  check_refusal(workspace.try_study("compile", {"--export", "case.toml"}), {"the deck"});
  CHECK(read_text(workspace.path("case.toml")) == small_deck);
}

}  // namespace
}  // namespace wholestep::testing
