#pragma once

#include <string>

namespace wholestep::cli {

/// Prints the name of each example deck and experiment, and what it shows.
void list_examples();

/// Copies one into the working folder. Throws an InputError if there is no such example, or if its name is taken there.
void copy_example(const std::string& name);

}  // namespace wholestep::cli
