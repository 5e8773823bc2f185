#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

namespace wholestep::ir {

/// One flag for each entry of a list.
using Mask = std::vector<bool>;

[[nodiscard]] inline bool any(const Mask& mask) { return std::ranges::find(mask, true) != mask.end(); }

[[nodiscard]] inline Mask inverted(Mask mask) {
  mask.flip();
  return mask;
}

template <class Items, class Function>
[[nodiscard]] auto mapped(const Items& items, const Function& function) {
  std::vector<std::decay_t<decltype(function(*items.begin()))>> images;
  images.reserve(items.size());
  for (const auto& item : items) images.push_back(function(item));
  return images;
}

template <class Item>
[[nodiscard]] std::vector<Item> selected(const std::vector<Item>& items, const Mask& mask) {
  std::vector<Item> kept;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (mask[i]) kept.push_back(items[i]);
  }
  return kept;
}

/// The inverse of `selected`: entries come from `marked` where the mask is set, and from `others` elsewhere.
template <class Item>
[[nodiscard]] std::vector<Item> interleaved(const Mask& mask, const std::vector<Item>& marked,
                                            const std::vector<Item>& others) {
  auto next_marked = marked.begin();
  auto next_other = others.begin();
  return mapped(mask, [&](bool is_marked) { return is_marked ? *next_marked++ : *next_other++; });
}

template <class Item>
[[nodiscard]] std::vector<Item> first(const std::vector<Item>& items, std::size_t count) {
  return {items.begin(), items.begin() + count};
}

template <class Item>
[[nodiscard]] std::vector<Item> after(const std::vector<Item>& items, std::size_t count) {
  return {items.begin() + count, items.end()};
}

template <class Item, class... More>
[[nodiscard]] std::vector<Item> joined(std::vector<Item> items, const More&... more) {
  (items.insert(items.end(), more.begin(), more.end()), ...);
  return items;
}

}  // namespace wholestep::ir
