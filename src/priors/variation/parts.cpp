#include "variation/parts.hpp"

#include <algorithm>

namespace psgd {
namespace {

/// A run of the rows that one worker's equations touch in one part.
struct Claim {
  std::size_t part;
  std::size_t worker;
  std::size_t equations;
  Range rows;
};

/// How many regions cover each row.
class Cover {
 public:
  explicit Cover(std::size_t rows) : counts_(rows) {}

  void add(const Region& region, int times = 1) {
    for (const Range& range : region) {
      for (std::size_t row = range.begin; row < range.end; ++row) counts_[row] += times;
    }
  }
  /// The rows of `region` that are covered at least, or else less than, so many times.
  [[nodiscard]] Region within(const Region& region, int times, bool at_least = true) const {
    std::vector<Range> found;
    for (const Range& range : region) {
      for (std::size_t row = range.begin; row < range.end; ++row) {
        if ((counts_[row] >= times) == at_least) found.push_back({row, row + 1});
      }
    }
    return covering_blocks(std::move(found), 1, counts_.size());
  }
  [[nodiscard]] Region outside(const Region& region) const { return within(region, 1, false); }

 private:
  std::vector<int> counts_;
};

Region widened(Region region, std::size_t rows) {
  for (Range& range : region) range = {std::max<std::size_t>(range.begin, 1) - 1, range.end + 1};
  return covering_blocks(std::move(region), 1, rows);
}

/// `touched` has the rows of each member.
void assign_rows(Part& part, const std::vector<Region>& touched, const Grid& grid) {
  Cover footprints(grid.rows);
  for (std::size_t k = 0; k < touched.size(); ++k) {
    part.members[k].owned_rows = footprints.outside(touched[k]);
    footprints.add(touched[k]);
  }
  part.rows = footprints.within({{0, grid.rows}}, 1);
  Cover windows(grid.rows);
  Cover margins(grid.rows);
  for (std::size_t k = 0; k < touched.size(); ++k) {
    Member& member = part.members[k];
    member.window_rows = footprints.within(widened(touched[k], grid.rows), 1);
    Cover own(grid.rows);
    own.add(touched[k]);
    const Region margin = own.outside(member.window_rows);
    member.margin = grid.values_of(margin);
    margins.add(margin);
    windows.add(member.window_rows);
  }
  for (std::size_t k = 0; k < touched.size(); ++k) {
    Member& member = part.members[k];
    member.window = grid.values_of(member.window_rows);
    member.owned = grid.values_of(member.owned_rows);
    member.lent = grid.values_of(margins.within(member.owned_rows, 1));
    member.gradient_out = grid.values_of(windows.within(touched[k], 2));
    footprints.add(touched[k], -1);
    member.gradient_in = grid.values_of(footprints.within(member.window_rows, 1));
    footprints.add(touched[k]);
  }
}

Region rows_touched(const Problem& problem, const Grid& grid, const Part& part) {
  // A model of the user's own may leave rows to the penalty alone.
  if (!problem.structure.norms) return {{0, grid.rows}};
  std::vector<Range> rows;
  for (const std::size_t& i : part.own) {
    std::vector<Range> values;
    problem.shard->touched({&i, 1}, values);
    std::ranges::copy(grid.rows_of(values), std::back_inserter(rows));
  }
  return covering_blocks(std::move(rows), 1, grid.rows);
}

}  // namespace

std::size_t Part::index_of(std::size_t worker) const {
  return std::ranges::find(members, worker, &Member::worker) - members.begin();
}

std::vector<Part> divide(const Problem& problem, const Grid& grid, bool with_samples,
                         Collective& collective) {
  const Structure& structure = problem.structure;
  const Shard& shard = *problem.shard;
  with_samples = with_samples && structure.is_in_sample;
  std::vector<Part> parts(structure.images * (with_samples ? 2 : 1));
  for (std::size_t i = 0; i < shard.size(); ++i) {
    const std::size_t image = structure.image_of(shard, i);
    parts[image].own.push_back(i);
    if (with_samples && structure.is_in_sample(shard.id(i)))
      parts[structure.images + image].own.push_back(i);
  }
  std::vector<Claim> own;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    parts[k].image = k % structure.images;
    if (parts[k].own.empty()) continue;
    for (const Range& rows : rows_touched(problem, grid, parts[k]))
      own.push_back({k, collective.share.index, parts[k].own.size(), rows});
  }
  std::vector<std::vector<Region>> touched(parts.size());
  for (const Claim& claim : collective.gather(own)) {
    Part& part = parts[claim.part];
    if (part.members.empty() || part.members.back().worker != claim.worker) {
      part.members.push_back({.worker = claim.worker, .equations = claim.equations});
      part.equations += claim.equations;
      touched[claim.part].emplace_back();
    }
    touched[claim.part].back().push_back(claim.rows);
  }
  for (std::size_t k = 0; k < parts.size(); ++k) assign_rows(parts[k], touched[k], grid);
  return parts;
}

}  // namespace psgd
