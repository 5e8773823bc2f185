#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <wholestep/array.h>

// Runs what Program::save wrote. This header needs only the library wholestep::exported, which holds no compiler.

namespace wholestep {

/// A compiled program from a file. The file holds machine code, so trust it as you would a shared library.
///
/// Copies share the code, and calls from several threads take turns.
class ExportedProgram {
 public:
  /// As in CompileOptions. Results depend on neither.
  struct Options {
    int threads = 0;
    std::int64_t checkpoint_bytes = 0;
  };

  struct Target {
    /// "cpu" or "cuda".
    std::string device;
    /// Such as "x86-64-v3" or "sm_90".
    std::string architecture;
    /// The instruction set extensions that a CPU must have, such as "avx2".
    std::vector<std::string> features;
  };

  /// An argument or a result.
  struct Value {
    std::string name;
    DType dtype = DType::float64;
    Shape shape;
  };

  /// Throws an InputError, before any of its code runs, if the file is damaged, is of a later format, or needs a
  /// processor or a card that this machine lacks.
  ExportedProgram(const std::filesystem::path& file, const Options& options);
  explicit ExportedProgram(const std::filesystem::path& file) : ExportedProgram(file, Options()) {}

  [[nodiscard]] const Target& target() const;
  [[nodiscard]] const std::vector<Value>& arguments() const;
  [[nodiscard]] const std::vector<Value>& results() const;

  /// Throws an InputError unless the arrays are those that `arguments` lists, in that order. Nothing is converted.
  [[nodiscard]] std::vector<Array> operator()(const std::vector<Array>& arguments) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace wholestep
