#include <algorithm>

#include "frontends/cli/commands.h"
#include "frontends/cli/process.h"
#include "frontends/workflows/common/text.h"

namespace wholestep::cli {
namespace {

/// The arguments from last to first, as the library takes them. A deck with no command is one to run.
std::vector<std::string> arguments_of(const CLI::App& app, int argc, char** argv) {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto is_command = [&](const std::string& word) {
    return !app.get_subcommands([&](const CLI::App* command) { return command->check_name(word); }).empty();
  };
  const auto is_deck = [&](const std::string& word) {
    std::error_code ignored;
    return !is_command(word) && (word.ends_with(".toml") || std::filesystem::is_regular_file(word, ignored));
  };
  const bool flags_first =
      !arguments.empty() && arguments.front().starts_with("--") && std::ranges::none_of(arguments, is_command);
  const bool implied = flags_first ? std::ranges::any_of(arguments, is_deck) : argc > 1 && is_deck(argv[1]);
  std::ranges::reverse(arguments);
  if (implied) arguments.emplace_back("run");
  return arguments;
}

/// The library would report the command that is missing, where the word that is not a command says more.
std::string usage_problem(const CLI::App& app, const CLI::ParseError& error) {
  const std::vector<std::string> unknown = app.remaining(true);
  const std::string problem = unknown.empty() ? error.what() : "unknown argument '" + unknown.front() + "'";
  const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
  return problem + "; see 'wholestep " + command + "--help'";
}

void dispatch(int argc, char** argv) {
  CLI::App app("Compiles a physics model and its whole time step into one program, and runs it.", "wholestep");
  app.set_version_flag("--version", "wholestep " + std::string(version()));
  app.require_subcommand(1);
  add_deck_commands(app);
  add_geometry_command(app);
  add_diffraction_commands(app);
  add_utility_commands(app);
  try {
    app.parse(arguments_of(app, argc, argv));
  } catch (const CLI::Success& request) {
    if (ranks::index() == 0) app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw InputError(usage_problem(app, error));
  } catch (const SolveError& error) {
    throw Error(std::string(error.what()) + "\n" + workflows::advice_on(error));
  }
}

}  // namespace
}  // namespace wholestep::cli

int main(int argc, char** argv) {
  return wholestep::cli::run_process([&] { wholestep::cli::dispatch(argc, argv); });
}
