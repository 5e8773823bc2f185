#include "frontends/cli/scattered.h"

#include <algorithm>

#include "frontends/cli/agreement.h"

namespace wholestep::cli {
namespace {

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

}  // namespace wholestep::cli
