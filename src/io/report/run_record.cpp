#include "report/run_record.hpp"

namespace psgd {

Payload RunRecord::whole_x() const {
  if (!stored_slice) return x;
  Vector all;
  for (std::size_t index = 0; index < shape.front(); ++index) {
    const Vector own = stored_slice(index);
    if (index == 0) all = Vector::uninitialized(own.precision(), element_count(shape));
    copy(own, all[{index * own.size(), (index + 1) * own.size()}]);
  }
  return Payload(std::move(all));
}

Summary read_status(const RunFolder& folder) {
  const bool is_live = folder.is_live();
  auto summary = read_summary(folder.summary());
  // A result stays while the run goes on beyond it. Each new result removes the progress.
  if (auto progress = read_summary(folder.progress())) summary = std::move(progress);
  if (!summary && !is_live && !is_checkpoint(folder.checkpoint())) {
    throw input_error(
        "{}: there is no run of psgd_mpi in this folder; name an output folder, such as job.out",
        folder.path().string());
  }
  if (!summary) summary = Summary::object();
  (*summary)["live"] = is_live;
  return *summary;
}

RunRecord read_record(RunFolder& folder, const Say& tell) {
  RunRecord record{.name = folder.path().string(), .summary = read_status(folder)};
  if (record.summary.contains("stop_reason") && record.summary.value("has_result", true)) {
    StoredResult result = read_result(folder.result(), record.summary.contains("pilot"));
    record.stored_slice = result.slice;
    record.history = std::move(result.history);
    record.attachments = std::move(result.attachments);
    record.job = result.job;
    record.shape = result.x.shape;
    record.x = Payload(std::move(result.x.values));
  } else if (auto checkpoint = folder.read_newest_checkpoint(tell)) {
    record.history = std::move(checkpoint->state.history);
    record.job = checkpoint->job;
    record.x = Payload(std::move(checkpoint->state.x));
    // Under a network the checkpoint holds weights, and not the image.
    const Summary& summary = record.summary;
    const Shape shape = summary.value("unknown_shape", summary.value("shape", Shape{}));
    if ((!summary.contains("prior") || number_at(summary, "prior.weight")) &&
        element_count(shape) == record.x.values.size)
      record.shape = shape;
  }

  return record;
}

}  // namespace psgd
