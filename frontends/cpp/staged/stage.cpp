#include "frontends/cpp/staged/stage.h"

#include <wholestep/derivatives.h>
#include <wholestep/parallel.h>

#include <algorithm>
#include <set>
#include <utility>

#include "frontends/cpp/staged/sums.h"
#include "frontends/cpp/trace.h"

namespace wholestep::staged {
namespace {

using wholestep::detail::reject;
using Continuation = std::function<void()>;

Tensor elements_at(const Tensor& shared, const Tensor& places) {
  return take(reshape(shared, {-1}), places, 0, Indices::clip);
}

/// As a function of the whole shared tensor.
detail::Function of_whole(detail::Function function, detail::Places places) {
  if (!places) return function;
  return [function = std::move(function), places = std::move(places)](const Tensor& shared, const Tensor& own,
                                                                      const detail::Leaves& item) {
    return function(elements_at(shared, places(item)), own, item);
  };
}

std::shared_ptr<const detail::Code> code_of(const CompileOptions& options, const detail::Places& places_of,
                                            const Program<detail::Function>& function,
                                            const detail::Function& differentiated,
                                            std::shared_ptr<const BatchedCode> batched) {
  const auto pullback = [=](const Tensor& shared, const Tensor& own, const detail::Leaves& item,
                            const Tensor& cotangent) -> Terms {
    const auto through = [&](const detail::Function& f, const Tensor& first, detail::Leaves places) {
      const auto of_both = [&](const Cotangents& x) { return f(x.first, x.second, item); };
      const auto [by_first, by_own] = wholestep::vjp(of_both, std::pair{first, own}).second(cotangent);
      return Terms{by_first, {by_own}, std::move(places)};
    };
    if (places_of && std::in_range<std::int32_t>(shared.size())) {
      const Tensor places = astype(clip(places_of(item), 0, shared.size() - 1), DType::int32);
      if (places.size() < shared.size()) return through(differentiated, elements_at(shared, places), {places});
    }
    return through(of_whole(differentiated, places_of), shared, {});
  };
  return std::make_shared<const detail::Code>(
      detail::Code{options, places_of, function, {pullback, options}, std::move(batched)});
}

Tensor row_of(const Array& whole, std::int64_t row) {
  const auto [dtype, shape] = row_type(whole);
  Array part = Array::unfilled(dtype, shape);
  std::copy_n(bytes_of_row(whole, row).data(), part.bytes().size(), part.bytes().data());
  return part;
}

std::vector<Tensor> first_rows(const Array& whole, std::size_t count) {
  std::vector<Tensor> rows;
  while (rows.size() < count) rows.push_back(row_of(whole, std::ssize(rows)));
  return rows;
}

std::vector<Tensor> results_of(const Batch& batch, const Tensor& shared, const Array& own) {
  const auto& [code, row, item, cost] = *batch.tasks[0];
  if (!code->batched) return {code->function(shared, row_of(own, row), item)};
  return first_rows(code->batched->run(batch, shared, own), batch.tasks.size());
}

Terms terms_of(const Batch& batch, const Tensor& shared, const Array& own, const Array& cotangent) {
  const auto& [code, row, item, cost] = *batch.tasks[0];
  if (!code->batched) return code->pullback(shared, row_of(own, row), item, row_of(cotangent, row));
  auto [by_shared, by_own] = code->batched->pull_back(batch, shared, own, cotangent);
  return {std::move(by_shared), first_rows(by_own, batch.tasks.size()), {}};
}

/// From the sums of this rank's rows to the whole tensor.
Array whole_of(std::vector<std::optional<Array>> sums, const Share& share, DType dtype, const Shape& shape) {
  std::vector<Array> own;
  for (std::optional<Array>& sum : sums) own.push_back(sum ? *std::move(sum) : Array(dtype, {0}));
  Array whole(dtype, shape);
  for (std::size_t row = 0; const Array& each : share.joined(std::move(own)))
    std::copy_n(each.bytes().data(), each.bytes().size(), whole.bytes().subspan(row++ * each.bytes().size()).data());
  return whole;
}

/// Some tasks in the order of their rows, and this rank's part of them.
class Assignment {
 public:
  Assignment(const Stage::State& stage, const std::vector<bool>& wanted_rows, const Tensor& shared, const Array& own)
      : share_(costs_of(stage, wanted_rows), stage.workers), threads_(stage.workers.team_size()) {
    std::vector<const Task*> tasks;
    for (const Task& task : stage.tasks) {
      if (wanted_rows[task.row] && task.row >= share_.first() && task.row < share_.end()) tasks.push_back(&task);
    }
    own_ = batches_of(tasks, shared, own);
  }

  [[nodiscard]] const Share& share() const { return share_; }

  /// Works on the batches side by side, and runs in order what the work returns.
  void run(const std::function<Continuation(const Batch&)>& work) const {
    const std::vector<std::size_t> early = pioneers();
    std::vector<Continuation> done(own_.size());
    in_parallel(early.size(), threads_, [&](std::size_t i) { done[early[i]] = work(own_[early[i]]); });
    in_parallel_then_in_order(own_.size(), threads_,
                              [&](std::size_t i) { return done[i] ? std::move(done[i]) : work(own_[i]); });
  }

 private:
  static std::vector<double> costs_of(const Stage::State& stage, const std::vector<bool>& wanted_rows) {
    std::vector<double> costs(wanted_rows.size());
    for (const Task& task : stage.tasks) costs[task.row] += wanted_rows[task.row] ? task.cost : 0;
    return costs;
  }

  /// The first task of each piece may have to compile, which in a long list would hold up all those behind it.
  [[nodiscard]] std::vector<std::size_t> pioneers() const {
    std::vector<std::size_t> firsts;
    if (own_.size() / threads_ <= 16) return firsts;
    std::set<const detail::Code*> seen;
    for (std::size_t i = 0; i < own_.size(); ++i) {
      if (seen.insert(own_[i].tasks[0]->code.get()).second) firsts.push_back(i);
    }
    return firsts;
  }

  Share share_;
  int threads_;
  std::vector<Batch> own_;
};

}  // namespace

ir::Type row_type(const Array& whole) { return {whole.dtype(), ir::after(whole.shape(), 1)}; }

std::span<const std::byte> bytes_of_row(const Array& whole, std::int64_t row) {
  const std::size_t size = whole.bytes().size() / whole.shape().front();
  return whole.bytes().subspan(row * size, size);
}

std::shared_ptr<const detail::Code> detail::make_code(const Function& function, const Places& places,
                                                      const CompileOptions& options) {
  CompileOptions alone = options;
  alone.threads = 1;
  alone.sharding = {};
  const Function whole = of_whole(function, places);
  return code_of(alone, places, {whole, alone}, function,
                 alone.device == Device::cuda ? std::make_shared<const BatchedCode>(whole, alone) : nullptr);
}

std::shared_ptr<const detail::Code> detail::with_derivative_of(const Code& code, const Function& function) {
  return code_of(
      code.options, code.places, code.function, function,
      code.batched ? std::make_shared<const BatchedCode>(*code.batched, of_whole(function, code.places)) : nullptr);
}

Tensor detail::run(const Code& code, const Tensor& shared, const Tensor& own, const Leaves& item) {
  return code.function(shared, own, item);
}

Report detail::report(const Code& code, bool of_derivative) {
  if (code.batched) return code.batched->report(of_derivative);
  return of_derivative ? code.pullback.report() : code.function.report();
}

void Stage::State::expect_row(const Tensor& result, Location where) const {
  const ir::Type row{dtype, ir::after(shape, 1)};
  if (result.state()->type == row) return;
  reject(where, "stage",
         fmt::format("a task gives {}, but a row is {}", to_string(result.state()->type), to_string(row)));
}

Tensor Stage::State::run(const Tensor& shared, const Tensor& own, Location where) const {
  const Array& rows = own.array(where);
  const Assignment assignment(*this, std::vector(shape.front(), true), shared, rows);
  const Share& share = assignment.share();
  std::vector<std::optional<Array>> sums(share.size());
  assignment.run([&](const Batch& batch) -> Continuation {
    const std::vector<Tensor> terms = results_of(batch, shared, rows);
    expect_row(terms[0], where);
    return [&, terms] {
      for (std::size_t i = 0; i < terms.size(); ++i)
        add_to(sums[batch.tasks[i]->row - share.first()], terms[i].array());
    };
  });
  return whole_of(std::move(sums), share, dtype, shape);
}

Cotangents Stage::State::pull_back(const Tensor& shared, const Tensor& own, const Array& cotangent) const {
  std::vector<bool> matters(shape.front());
  for (std::int64_t row = 0; row < shape.front(); ++row)
    matters[row] = std::ranges::any_of(bytes_of_row(cotangent, row), [](std::byte x) { return x != std::byte{}; });
  const Assignment assignment(*this, matters, shared, own.array());
  const Share& share = assignment.share();
  PairwiseSum by_shared(share.first());
  std::vector<std::optional<Array>> by_own(share.size());
  assignment.run([&](const Batch& batch) -> Continuation {
    const Terms terms = terms_of(batch, shared, own.array(), cotangent);
    return [&, terms] {
      Array& total = by_shared.term(batch.tasks[0]->row, shared.dtype(), shared.shape());
      if (terms.places.empty()) {
        add_to(total, terms.by_shared.array());
      } else {
        add_at(total, terms.places[0].array().values<std::int32_t>(), terms.by_shared.array());
      }
      for (std::size_t i = 0; i < terms.by_own.size(); ++i)
        add_to(by_own[batch.tasks[i]->row - share.first()], terms.by_own[i].array());
    };
  });
  std::optional<Array> total = total_of_all(std::move(by_shared), share);
  return {total ? *std::move(total) : Array(shared.dtype(), shared.shape()),
          whole_of(std::move(by_own), share, own.dtype(), own.shape())};
}

Stage::Stage(std::vector<Task> tasks, DType dtype, Shape shape, const Workers& workers, Location where) {
  if (shape.empty() || !ir::is_inexact(dtype)) {
    reject(where, "stage",
           fmt::format("the result must be real or complex and have an axis of rows, but is {}",
                       to_string(ir::Type{dtype, shape})));
  }
  for (const Task& task : tasks) {
    if (!task.code) reject(where, "stage", "a task has no piece; make it with Piece::task");
    if (task.row < 0 || task.row >= shape.front())
      reject(where, "stage", fmt::format("a task is for row {}, but there are {} rows", task.row, shape.front()));
  }
  std::ranges::stable_sort(tasks, {}, &Task::row);
  state_ = std::make_shared<const State>(State{std::move(tasks), dtype, std::move(shape), workers});
}

Tensor Stage::operator()(const Tensor& shared, const Tensor& own, Location where) const {
  if (own.ndim() == 0 || own.shape().front() != state_->shape.front()) {
    reject(
        where, "stage",
        fmt::format("it has {} rows, but its own tensor has shape {}", state_->shape.front(), to_string(own.shape())));
  }
  if (wholestep::detail::is_recording()) return state_->record(shared, own, where);
  if (Tape* tape = Tape::current()) return tape->run(state_, shared, own, where);
  return state_->run(shared, own, where);
}

Tensor Stage::operator()(const Tensor& shared, Location where) const {
  return (*this)(shared, Array(DType::float64, {state_->shape.front()}), where);
}

}  // namespace wholestep::staged
