#include "variation/grid.hpp"

namespace psgd {

Grid::Grid(const Description& description, const Structure& structure) {
  Shape shape = description.shape;
  Box box = description.frame ? description.frame->box : whole_box(shape);
  shape.front() /= structure.images;
  if (description.has_channels) channels = shape.back();
  Shape sizes;
  for (std::size_t axis = 0; axis < shape.size() - (description.has_channels ? 1 : 0); ++axis) {
    if (shape[axis] == 1) continue;
    sizes.push_back(shape[axis]);
    frame.push_back(box[axis]);
  }
  sizes.insert(sizes.begin(), 3 - sizes.size(), 1);
  frame.insert(frame.begin(), 3 - frame.size(), {0, 1});
  planes = sizes[0];
  rows = sizes[1];
  columns = sizes[2];
  has_rows_outermost = structure.is_local_in_depth && planes > 1;
  if (!has_rows_outermost) return;
  std::swap(planes, rows);
  std::swap(frame[0], frame[1]);
}

Range Grid::framed(std::size_t line_index) const {
  const auto holds = [](Range range, std::size_t k) { return range.begin <= k && k < range.end; };
  const std::size_t at = line_index * line();
  if (!holds(frame[0], at / plane_stride() % planes) || !holds(frame[1], at / row_stride() % rows))
    return {};
  return {frame[2].begin * channels, frame[2].end * channels};
}

Region Grid::values_of(const Region& some_rows) const {
  std::vector<Range> ranges;
  for (std::size_t first = 0; first < size(); first += rows * row_stride()) {
    for (const Range& range : some_rows)
      ranges.push_back({first + range.begin * row_stride(), first + range.end * row_stride()});
  }
  return covering_blocks(std::move(ranges), 1, size());
}

Region Grid::rows_of(const std::vector<Range>& values) const {
  std::vector<Range> found;
  for (const Range& range : values) {
    const std::size_t first = range.begin / row_stride() % rows;
    const std::size_t end = first + ceil_div(range.end, row_stride()) - range.begin / row_stride();
    found.push_back({first, end});
    if (end > rows) found.push_back({0, end - rows});
  }
  return covering_blocks(std::move(found), 1, rows);
}

}  // namespace psgd
