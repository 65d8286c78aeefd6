#pragma once

#include <optional>

#include "problem/problem.hpp"
#include "variation/grid.hpp"

namespace psgd {

/// A worker's role in a part. It steps on all of its window, which is the rows that its equations
/// touch and a margin of one. The margin is spoilt by each step, and renewed before the next, so
/// the result is that of one worker with the whole image.
struct Member {
  std::size_t worker = 0;
  std::size_t equations = 0;
  Region window_rows;
  Region owned_rows;  ///< each row of the part has one owner, which reports it

  // The rest are values, counted from the image's first.
  Region window;
  Region owned;
  Region gradient_out;  ///< of its own equations, in the windows of others
  Region gradient_in;   ///< of others' equations, in its window
  Region lent;          ///< owned, and in the margin of another
  Region margin;
};

/// Equations that are solved together: those of one image, or a sample of them.
struct Part {
  std::size_t image = 0;
  Region rows;
  std::size_t equations = 0;
  std::vector<Member> members;   ///< in the order of the workers
  std::vector<std::size_t> own;  ///< this rank's equations

  [[nodiscard]] bool is_shared() const { return members.size() > 1; }
  [[nodiscard]] std::size_t index_of(std::size_t worker) const;
};

/// A part for each image; then, `with_samples`, one for each image's sample if the kind marks such.
std::vector<Part> divide(const Problem& problem, const Grid& grid, bool with_samples,
                         Collective& collective);

}  // namespace psgd
