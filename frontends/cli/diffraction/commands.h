#pragma once

#include <CLI/App.hpp>
#include <functional>
#include <utility>
#include <vector>

namespace wholestep::cli::diffraction {

/// The commands for electron diffraction, and their flags.
class Commands {
 public:
  explicit Commands(CLI::App& app);

  /// After parsing: runs the one that was named, if any was.
  void run_if_chosen() const;

 private:
  template <class Options>
  void add(CLI::App& command, void (*add_flags)(CLI::App&, Options&), void (*run)(const Options&));

  std::vector<std::pair<const CLI::App*, std::function<void()>>> commands_;
};

}  // namespace wholestep::cli::diffraction
