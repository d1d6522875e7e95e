#pragma once

#include "hal/base/units.h"
#include "sim/linux/shared_memory.h"

namespace qedsim::uml {

/// Keeps a guest's clock, by the protocol of UML's external time travel (um_timetravel.h). The
/// kernel runs in no simulated time until it must wait. It then leaves the time of its next event
/// in shared memory, and sleeps until it is told to run.
///
/// A register read takes simulated time while the kernel is not waiting, so its clock falls behind.
/// The clock is put forward again as far as the kernel allows, which is up to its next event. A
/// wait always lasts as long as the kernel asked, however far behind the clock is.
class Calendar {
 public:
  /// What the kernel has said.
  struct News {
    enum class Kind : u8 { kNothing, kStarted, kWaits, kBroadcast };

    Kind kind;
    u64 broadcast = 0;
  };

  Calendar(const std::filesystem::path& folder, const std::string& socket_name,
           AwaitReadable await);

  [[nodiscard]] int descriptor() const { return link_.descriptor(); }
  /// Call this when the descriptor is readable.
  News receive();
  /// Lets the kernel boot. Call it after kStarted.
  void start();

  // While the kernel waits:
  /// When its wait ends, if that begins or continues at `now`.
  [[nodiscard]] Time due(Time now) const;
  /// Sets the time that the kernel will read if it is interrupted.
  void prepare_interrupt(Time now);
  /// Ends the wait. Call it when the wait is due.
  void run();

  /// Puts the clock forward, while the kernel waits for a device to answer.
  void catch_up(Time now);

 private:
  struct Message;
  struct Page;

  [[nodiscard]] Page& page() const;
  /// The latest time up to `now` that does not pass the kernel's next event, in nanoseconds.
  [[nodiscard]] u64 reachable(Time now) const;
  [[nodiscard]] Message read_message() const;
  void set_clock(u64 nanoseconds);

  Link link_;
  AwaitReadable await_;
  Descriptor page_file_;
  SharedMemory page_;
  u32 start_sequence_ = 0;
  u64 clock_ = 0;  ///< In nanoseconds.
};

}  // namespace qedsim::uml
