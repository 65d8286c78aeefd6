#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

namespace psgd {

/// The times that follow from `parallel.timeout`, in seconds.
struct Timeout {
  /// The default of that key: longer than the stalls of a busy network or a swapping node, and no
  /// more than the work that a kill loses by default.
  static constexpr double usual = 60;
  static constexpr double none = std::numeric_limits<double>::infinity();

  double seconds = usual;

  /// Between heartbeats: many must go missing before a loss, and a thousand workers' must not busy
  /// the server.
  [[nodiscard]] double period() const { return std::min(seconds / 20, 0.5); }
  /// Beyond what the periods of both ends can add up to.
  [[nodiscard]] double overdue() const { return 4 * period(); }
  /// For waits that end the run when they fail, such as a worker's for a suspended server.
  [[nodiscard]] double last_resort() const { return std::max(10 * seconds, 30.0); }
  /// The part of a wait for one period that counts. The rest is time in which the one who waits
  /// was suspended, and could not have heard anything.
  [[nodiscard]] double counted(double waited) const { return std::min(waited, 2 * period()); }
};

enum class Health : std::uint8_t { well, overdue, lost };

struct Loss {
  static constexpr const char* death = "its process has ended";

  std::size_t rank = 0;
  std::string cause;

  [[nodiscard]] std::string described(const std::string& host) const;
};

/// Judges some ranks by their silence. It has no clock, so a simulated one can drive it too.
class Watch {
 public:
  /// Of the ranks from `first` up to `end`.
  Watch(std::size_t first, std::size_t end);

  /// A rank is lost after a silence of `limit`.
  void set_times(Timeout timeout, double limit);
  [[nodiscard]] Timeout timeout() const { return timeout_; }

  /// Call it about once a period.
  void pass(double seconds);
  void hear(std::size_t rank);
  /// A loss is final, and keeps its first cause.
  void note_loss(std::size_t rank, const std::string& cause);
  void give_up_overdue();

  [[nodiscard]] Health health(std::size_t rank) const;
  /// Of the members.
  [[nodiscard]] Health worst() const { return worst_; }
  [[nodiscard]] double silence(std::size_t rank) const { return silences_[rank]; }

  /// In rising order; the lost are among them until they are dropped.
  [[nodiscard]] const std::vector<std::size_t>& members() const { return members_; }
  void drop_lost();
  [[nodiscard]] const std::vector<Loss>& losses() const { return losses_; }

 private:
  void find_worst();

  std::vector<std::size_t> members_;
  Timeout timeout_;
  double limit_ = Timeout::usual;
  std::vector<double> silences_;  ///< by rank; infinite for the lost
  std::vector<Loss> losses_;
  Health worst_ = Health::well;
};

}  // namespace psgd
