#pragma once

#include <stdexcept>

namespace wholestep {

/// The base of everything that wholestep throws. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A deck, file, option or size that cannot be used. It is raised before any work is done with that input.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A mistake in a model, such as shapes that do not match. The message starts with the model's file and line.
class ModelError : public Error {
 public:
  using Error::Error;
};

}  // namespace wholestep

namespace ws = wholestep;
