#pragma once

#include <memory>

#include "solve/catalog.hpp"

namespace psgd {

/// One rank's part of a job, ready to run.
struct Setup {
  Problem problem;
  std::string method;
  std::unique_ptr<Plan> plan;
  Settings settings;
  /// Of a stack in slabs: the most images that each worker has the memory for, and gains by.
  std::size_t tallest_slab = 0;
  Values resolved;  ///< the job with every default filled in
};

/// Loads this rank's shard and settles every default.
Setup set_up(const Job& job, Collective& collective, const Catalog& catalog = Catalog::standard());

/// For so many images of the pilot's stack, such that each worker gets a slab.
std::size_t slab_height(const Job& job, const Setup& pilot, std::size_t images,
                        std::size_t workers);

/// For some images of the pilot's stack, on one worker.
Setup set_up_slab(const Job& job, const Setup& pilot, const std::vector<std::size_t>& images,
                  const Lessons& lessons, const Catalog& catalog);

/// The same for a single worker that holds all equations.
Setup set_up_alone(const Job& job, const Catalog& catalog = Catalog::standard());

/// The first half of that: the equations with their data and noise, before any prior.
std::unique_ptr<Draft> load_equations(Choices& choices, Collective& collective,
                                      const Catalog& catalog = Catalog::standard());

/// Only as much as `Draft::preview` needs.
std::unique_ptr<Draft> load_for_preview(Choices& choices, Collective& collective,
                                        std::optional<std::size_t> slice);

}  // namespace psgd
