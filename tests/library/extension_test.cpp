// A problem kind and an algorithm that live outside src/, run with a folder and resumed.
#include "launch/launch.hpp"

#include "storage/stored_run.hpp"
#include "support/checks.hpp"

namespace psgd {
namespace {

/// The equations x_i² = i + 2.
class Roots final : public Shard {
 public:
  Roots(Description own, Share share) : Shard(std::move(own)), share_(share) {}

  [[nodiscard]] std::size_t size() const override { return share_.size(description.equations); }
  [[nodiscard]] std::size_t id(std::size_t i) const override { return share_.item(i); }
  [[nodiscard]] std::size_t values_in(std::size_t /*i*/) const override { return 1; }
  void data(std::size_t i, std::span<double> out) const override {
    out[0] = static_cast<double>(id(i) + 2);
  }
  [[nodiscard]] std::unique_ptr<Evaluator> evaluator() const override {
    return std::make_unique<Squaring>(*this);
  }

 private:
  struct Squaring final : Evaluator {
    using Evaluator::Evaluator;
    bool forward(std::size_t i, View x, std::span<double> out) override {
      out[0] = std::pow(x.as<double>()[shard.id(i)], 2);
      return true;
    }
    bool add_adjoint(std::size_t i, View x, std::span<const double> w, MutableView out) override {
      out.as<double>()[shard.id(i)] += 2 * x.as<double>()[shard.id(i)] * w[0];
      return true;
    }
  };

  Share share_;
};

Kind roots_kind() {
  return {.name = "roots",
          .options = {{"problem.count", form::integer, {}, limits::dimension, "3", "How many."}},
          .load = [](Choices& choices, Collective& collective) {
            Description description{.equations = *choices.job.count("problem.count")};
            description.set_shape({description.equations});
            return std::make_unique<Draft>(std::make_shared<Roots>(description, collective.share));
          }};
}

/// Gradient descent with momentum, whose velocity a checkpoint must hold.
class HeavyBall final : public Algorithm {
 public:
  HeavyBall(const ServerContext& server, double momentum)
      : Algorithm(server), momentum_(momentum), velocity_(Precision::f64, state_.x.size()) {}

  void exchange_state(StateArchive& archive) override { archive("velocity", velocity_); }
  void begin() override {}
  void hand_out() override {
    if (!gradients_.empty()) return;
    gradients_.resize(settings_.workers());
    for (std::size_t worker = 0; worker < gradients_.size(); ++worker)
      dispatcher_.send(worker, {}, Payload(state_.x));
  }
  void merge(std::size_t worker, const Reply& /*reply*/, const Payload& payload) override {
    gradients_[worker] = payload;
    if (!std::ranges::all_of(gradients_, [](const Payload& one) { return one.owner != nullptr; }))
      return;
    scale(velocity_, momentum_);
    for (const Payload& gradient : std::exchange(gradients_, {}))
      add_scaled(-0.01, gradient.values, velocity_);
    add_scaled(1, velocity_, state_.x);
    dispatcher_.count({.done = {.steps = 1}});
  }
  [[nodiscard]] bool can_pause() const override { return gradients_.empty(); }

 private:
  double momentum_;
  Vector velocity_;
  std::vector<Payload> gradients_;
};

struct GradientOfShard final : TaskRunner {
  explicit GradientOfShard(Workspace& own) : workspace(own) {}
  void run(const Task& /*task*/, const Payload& x, Outbox& outbox) override {
    Vector gradient(Precision::f64, x.values.size);
    workspace.evaluator->sweep(x.values, gradient);
    outbox.send({Reply{}, Payload(std::move(gradient))});
  }
  Workspace& workspace;
};

struct HeavyBallPlan final : Plan {
  explicit HeavyBallPlan(const Planning& planning)
      : momentum(planning.choices.number("method.momentum", 0.7)) {}
  [[nodiscard]] Pace pace() const override { return {}; }
  [[nodiscard]] std::unique_ptr<Algorithm> algorithm(const ServerContext& server) const override {
    return std::make_unique<HeavyBall>(server, momentum);
  }
  [[nodiscard]] std::unique_ptr<TaskRunner> runner(Workspace& workspace) const override {
    return std::make_unique<GradientOfShard>(workspace);
  }
  double momentum;
};

Catalog::Entries entries_with_roots(bool has_heavy_ball) {
  Catalog::Entries entries = Catalog::standard_entries();
  Kind& kind = entries.kinds.emplace_back(roots_kind());
  if (!has_heavy_ball) return entries;
  entries.methods.push_back(
      {"heavy-ball",
       {{"method.momentum", form::number, {}, limits::below_one, "(0.7)", "Of the velocity."}},
       [](const Planning& planning) { return std::make_unique<HeavyBallPlan>(planning); }});
  kind.load = [load = kind.load](Choices& choices, Collective& collective) {
    auto draft = load(choices, collective);
    draft->problem.defaults.method = "heavy-ball";
    draft->problem.defaults.reason = "the test asks for it";
    return draft;
  };
  return entries;
}

class Extension : public testing::Test {
 protected:
  /// Goes on with what the folder holds, until a signal comes at the given tick.
  ExitCode run(const Catalog& catalog, const std::string& folder, int signal_at = -1) {
    const auto job = [&] {
      return Job::parse(catalog.schema(),
                        "[problem]\nkind = 'roots'\ncount = 5\nstart = 1\n[parallel]\nworkers = 2",
                        "roots.toml");
    };
    return launch(
        job, {.folder = scratch_.folder / folder, .is_signalled = [&] { return signal_at-- == 0; }},
        nullptr, catalog);
  }

  [[nodiscard]] StoredResult result_in(const std::string& folder) const {
    return read_result(scratch_.folder / folder / "result.h5");
  }

  static void expect_roots(const StoredResult& result) {
    const std::vector<double> x = to_doubles(result.x.values);
    ASSERT_EQ(x.size(), 5);
    for (std::size_t i = 0; i < x.size(); ++i) EXPECT_NEAR(x[i], std::sqrt(i + 2), 1e-6);
  }

  Scratch scratch_;
  Catalog extended_{entries_with_roots(true)};
};

TEST_F(Extension, AKindAndAnAlgorithmFromOutsideRunAndResume) {
  ASSERT_EQ(run(extended_, "broken", 60), ExitCode::stopped_early);
  const Checkpoint stored = read_checkpoint(scratch_.folder / "broken/checkpoint.h5");
  EXPECT_EQ(stored.algorithm, "heavy-ball");
  EXPECT_GT(squared_norm(stored.algorithm_state.at("velocity")), 1e-6);

  ASSERT_EQ(run(extended_, "broken"), ExitCode::finished);
  ASSERT_EQ(run(extended_, "whole"), ExitCode::finished);
  expect_roots(result_in("broken"));
  EXPECT_EQ(to_doubles(result_in("broken").x.values), to_doubles(result_in("whole").x.values));
  EXPECT_EQ(result_in("broken").history.at("residual"), result_in("whole").history.at("residual"));
}

TEST_F(Extension, TheIterateOfARemovedAlgorithmStartsItsSuccessor) {
  ASSERT_EQ(run(extended_, "out", 60), ExitCode::stopped_early);
  const std::vector<double> before =
      read_checkpoint(scratch_.folder / "out/checkpoint.h5").state.history.at("residual");

  testing::internal::CaptureStdout();
  EXPECT_EQ(run(Catalog(entries_with_roots(false)), "out"), ExitCode::finished);
  const std::string output = testing::internal::GetCapturedStdout();
  EXPECT_NE(output.find("no longer has the algorithm heavy-ball"), std::string::npos) << output;
  expect_roots(result_in("out"));
  const std::vector<double> after = result_in("out").history.at("residual");
  ASSERT_GT(after.size(), before.size());
  EXPECT_TRUE(std::ranges::equal(before, std::span(after).first(before.size())));
  EXPECT_LT(after[before.size()], 0.3 * before.front());
}

}  // namespace
}  // namespace psgd
