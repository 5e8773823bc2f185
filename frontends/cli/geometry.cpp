#include <wholestep/geometry.h>

#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"

namespace wholestep::cli {

void add_geometry_command(CLI::App& app) {
  struct GeometryFlags : Flags {
    std::filesystem::path file;
    std::vector<double> currents;
  };
  const auto flags = std::make_shared<GeometryFlags>();
  CLI::App& command = *app.add_subcommand("geometry", "Trace and draw the field of an equilibrium or of coils");
  command.add_option("FILE", flags->file, "G-EQDSK, VMEC's wout, ESSOS's JSON, or MAKEGRID's coils or mgrid")
      ->required()
      ->type_name("");
  command.add_option("--currents", flags->currents, "Of each group of coils in an mgrid file (default: the file's)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("A,B");
  add_output_flags(command, *flags, "file");
  command.add_flag("--quiet", flags->quiet, "Print only warnings and errors");
  command.callback([flags] {
    Console console(flags->verbosity());
    console.show(geometry(flags->file, flags->currents, flags->options, console.observer()));
  });
}

}  // namespace wholestep::cli
