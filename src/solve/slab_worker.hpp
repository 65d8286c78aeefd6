#pragma once

#include "master/server.hpp"
#include "solve/setup.hpp"
#include "solve/slab_store.hpp"

namespace psgd {

/// Of a run on some images of `stack`, which has come to `outcome`.
SlabRecord record_of(const Setup& setup, const Outcome& outcome, const Stack& stack,
                     std::vector<std::size_t> images);

/// Solves slabs for the server, each as a whole run within this worker.
class SlabWorker {
 public:
  SlabWorker(const Job& job, const Setup& pilot, const Catalog& catalog)
      : job_(job), pilot_(pilot), catalog_(catalog) {}

  void operator()(const SlabTask& task, Outbox& outbox);

 private:
  const Job& job_;
  const Setup& pilot_;
  const Catalog& catalog_;
  Message finished_;
};

}  // namespace psgd
