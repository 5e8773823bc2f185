#pragma once

#include <wholestep/staged.h>

#include <optional>

#include "frontends/cpp/staged/batches.h"
#include "ir/type.h"

namespace wholestep::staged {

/// By the shared tensor, and by the own one.
using Cotangents = std::pair<Tensor, Tensor>;

/// What some tasks add to them.
struct Terms {
  Tensor by_shared;
  /// For each task.
  std::vector<Tensor> by_own;
  /// If there is one, `by_shared` is only of the elements at these places, in int32.
  std::vector<Tensor> places;
};

struct detail::Code {
  CompileOptions options;
  Places places;
  Program<Function> function;
  /// It takes the cotangent last.
  Program<std::function<Terms(const Tensor&, const Tensor&, const Leaves&, const Tensor&)>> pullback;
  /// What a stage runs instead, on a GPU.
  std::shared_ptr<const BatchedCode> batched;
};

[[nodiscard]] ir::Type row_type(const Array& whole);
[[nodiscard]] std::span<const std::byte> bytes_of_row(const Array& whole, std::int64_t row);

struct Stage::State {
  /// In the order of their rows.
  std::vector<Task> tasks;
  DType dtype;
  Shape shape;
  Workers workers;

  [[nodiscard]] Tensor run(const Tensor& shared, const Tensor& own, Location where) const;
  [[nodiscard]] Cotangents pull_back(const Tensor& shared, const Tensor& own, const Array& cotangent) const;
  [[nodiscard]] Tensor record(const Tensor& shared, const Tensor& own, Location where) const;

  void expect_row(const Tensor& result, Location where) const;
};

/// The stages that `vjp` sees run on this thread, for as long as it lives.
///
/// What depends on the point has no elements meanwhile. Any other use of it, which would hide it from the derivative,
/// is thus an error.
class Tape {
 public:
  Tape();
  ~Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  /// The innermost, if any.
  [[nodiscard]] static Tape* current();

  [[nodiscard]] Tensor run(const std::shared_ptr<const Stage::State>& stage, const Tensor& shared, const Tensor& own,
                           Location where);

  /// Numbers a value, and returns what stands for it.
  [[nodiscard]] Tensor follow(const Tensor& value);
  [[nodiscard]] std::optional<std::size_t> number_of(const Tensor& x) const;
  [[nodiscard]] Tensor value_of(const Tensor& x) const;

  struct Argument {
    Tensor value;
    std::optional<std::size_t> number;
  };
  struct Step {
    std::shared_ptr<const Stage::State> stage;
    Argument shared;
    Argument own;
    std::size_t result = 0;
  };
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

 private:
  Tape* outer_;
  detail::Leaves stand_ins_;
  detail::Leaves values_;
  std::vector<Step> steps_;
};

}  // namespace wholestep::staged
