#include "frontends/workflows/common/ranks.h"

#include <fmt/core.h>

#include <algorithm>
#include <new>
#include <system_error>

#include "frontends/workflows/common/text.h"

namespace wholestep::workflows {
namespace {

void fail_together(const std::function<void()>& action, bool name_rank) {
  if (ranks::count() == 1) return action();
  const auto [kind, message] = agreed(attempt(action), name_rank);
  if (kind == Ending::Kind::bad_input) throw InputError(message);
  if (kind == Ending::Kind::interruption) throw Interrupted(message);
  if (kind == Ending::Kind::failure) throw Error(message);
}

/// What the lead wants next of the other ranks. With no rows, it wants nothing more.
struct Request {
  std::size_t tensor = 0;
  std::int64_t first_row = 0;
  std::int64_t rows = 0;
};

ranks::Box box_of_rows(const Shape& shape, std::int64_t first, std::int64_t count) {
  return {io::shape_of_rows(Shape(shape.size()), first), io::shape_of_rows(shape, count)};
}

/// The tensors as the lead reads them. The other ranks serve it for as long as this lives.
class Reader {
 public:
  explicit Reader(const std::vector<Tensor>& tensors) {
    for (const Tensor& tensor : tensors) {
      const auto rows = [&tensor, index = arrays_.size()](std::int64_t first, std::int64_t count) {
        if (count == 0) return Array(tensor.dtype(), io::shape_of_rows(tensor.shape(), 0));
        if (ranks::is_scattered(tensor)) std::ignore = from_lead(Request{index, first, count});
        return ranks::collect(tensor, box_of_rows(tensor.shape(), first, count));
      };
      arrays_.emplace_back(tensor.dtype(), tensor.shape(), rows);
    }
  }
  ~Reader() { std::ignore = from_lead(Request{}); }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  [[nodiscard]] const std::vector<io::LazyArray>& arrays() const { return arrays_; }

 private:
  std::vector<io::LazyArray> arrays_;
};

void serve(const std::vector<Tensor>& tensors) {
  for (Request request = from_lead(Request{}); request.rows > 0; request = from_lead(Request{})) {
    const Tensor& tensor = tensors[request.tensor];
    std::ignore = ranks::collect(tensor, box_of_rows(tensor.shape(), 0, 0));
  }
}

}  // namespace

std::vector<std::string> from_each_rank(const std::string& mine) {
  if (ranks::count() == 1) return {mine};
  std::vector<std::string> all;
  for (const Array& theirs : ranks::all_gather(Array({std::ssize(mine)}, std::vector<int>(mine.begin(), mine.end())))) {
    all.emplace_back(theirs.values<int>().begin(), theirs.values<int>().end());
  }
  return all;
}

bool on_any_rank(bool holds) { return std::ranges::count(from_each_rank(int{holds}), 1) > 0; }

void on_each_rank(const std::function<void()>& action) { fail_together(action, /*name_rank=*/true); }

void on_lead(const std::function<void()>& action) {
  fail_together(is_lead() ? action : [] {}, /*name_rank=*/false);
}

Ending attempt(const std::function<void()>& action) try {
  action();
  return {};
} catch (const InputError& error) {
  return {Ending::Kind::bad_input, error.what()};
} catch (const Interrupted& error) {
  return {Ending::Kind::interruption, error.what()};
} catch (const MemoryError& error) {
  return {Ending::Kind::failure, fmt::format("{}\n{}", error.what(), advice_on_memory())};
} catch (const std::bad_alloc&) {
  return {Ending::Kind::failure, "out of memory\n" + advice_on_memory()};
} catch (const std::system_error& error) {
  if (error.code() != std::errc::resource_unavailable_try_again) return {Ending::Kind::failure, error.what()};
  return {Ending::Kind::failure, "out of memory for a thread, or of threads (ulimit -u)\n" + advice_on_memory()};
} catch (const std::exception& error) {
  return {Ending::Kind::failure, error.what()};
}

Ending agreed(const Ending& mine, bool name_rank) {
  const std::vector<Ending::Kind> kinds = from_each_rank(mine.kind);
  const auto first = std::ranges::find_if(kinds, [](Ending::Kind kind) { return kind != Ending::Kind::success; });
  if (first == kinds.end()) return {};
  const std::vector<std::string> messages = from_each_rank(mine.message);
  const std::int64_t rank = first - kinds.begin();
  const bool unanimous = std::ranges::count(messages, messages[rank]) == std::ssize(messages);
  return {*first, name_rank && !unanimous ? with_rank(rank, messages[rank]) : messages[rank]};
}

std::string with_rank(std::int64_t rank, const std::string& message) {
  return fmt::format("rank {}: {}", rank, message);
}

void expect_one_rank(const std::string& what, const std::string& reason) {
  if (ranks::count() == 1) return;
  throw InputError(fmt::format("{} cannot run on {} ranks, since {}; start it without mpirun or srun", what,
                               ranks::count(), reason));
}

Tensor make_by_boxes(const Sharding& sharding, const Shape& shape,
                     const std::function<Array(const ranks::Box&)>& make_box) {
  const Sharding holding = sharding.scatters ? sharding : Sharding{};
  Array own_part;
  on_each_rank([&] { own_part = make_box(ranks::own_box(holding, shape)); });
  return ranks::scatter(holding, shape, std::move(own_part));
}

Array read_box(const io::LazyArray& array, const ranks::Box& box) {
  if (box.shape == array.shape()) return array.whole();
  Array part(array.dtype(), box.shape);
  auto next = part.bytes().begin();
  array.for_each_slab(box.start.front(), box.start.front() + box.shape.front(), [&](std::int64_t, const Array& slab) {
    const ranks::Box within{io::shape_of_rows(box.start, 0), io::shape_of_rows(box.shape, io::row_count(slab))};
    next = std::ranges::copy(ranks::collect(slab, within).bytes(), next).out;
  });
  return part;
}

Tensor read_by_boxes(const Sharding& sharding, const io::LazyArray& array) {
  return make_by_boxes(sharding, array.shape(), std::bind_front(read_box, array));
}

void read_on_lead(const std::vector<Tensor>& tensors,
                  const std::function<void(const std::vector<io::LazyArray>&)>& action) {
  if (!is_lead()) serve(tensors);
  on_lead([&] { action(Reader(tensors).arrays()); });
}

}  // namespace wholestep::workflows
