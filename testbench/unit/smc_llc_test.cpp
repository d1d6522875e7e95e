#include "hal/base/random.h"
#include "testbench/smc_pair.h"
#include "testbench/unit/support.h"

namespace qedsim::smc {
namespace {

using namespace wire::smc;
using Verdict = KeyExchange::Verdict;

constexpr std::string_view kAddition =
    "s.add_link? c.add_link! s.add_link_cont? c.add_link_cont! s.confirm_link? c.confirm_link!";

std::vector<u8> link_numbers(const LlcEnd& end) {
  std::vector<u8> numbers;
  for (const auto& [id, link] : end.tables.links()) numbers.push_back(link.number);
  return numbers;
}

/// `peer` can write to the RMB on every link that `owner` has.
bool knows(const LlcEnd& peer, const LlcEnd& owner, const GroupTables::Rmb& rmb) {
  std::set<std::shared_ptr<KeysByLink>> tokens;
  for (const auto& [id, link] : owner.tables.links()) {
    const std::optional<LinkId> there = peer.link_between(link.peer, link.local);
    const auto token = there ? peer.tables.peer_rmb(*there, rmb.keys.at(id).key) : nullptr;
    if (!token || token->at(*there) != rmb.keys.at(id)) return false;
    tokens.insert(token);
  }
  return tokens.size() == 1;
}

/// Both ends have the same links, all of them active, and every key of every RMB.
bool agree(LlcPair& pair) {
  return std::ranges::all_of(std::array{&pair.server, &pair.client}, [&](const LlcEnd* end) {
    return end->control.is_ready() && end->control.keys().is_idle() &&
           end->tables.active_links().size() == end->tables.links().size() &&
           std::ranges::all_of(end->tables.rmbs(), [&](const auto& entry) {
             return knows(pair.other(*end), *end, entry.second);
           });
  });
}

TEST(SmcLlc, FirstContactIsAsInLinuxsCapture) {
  LlcPair pair(2, 2);
  EXPECT_EQ(pair.talk(), fmt::format("s.confirm_link? c.confirm_link! {}", kAddition));
  EXPECT_TRUE(agree(pair));
}

TEST(SmcLlc, LinksFollowFromTheNicsAtBothEnds) {
  const std::array<u32, 4> rows[] = {{1, 1, 1, 1}, {1, 2, 2, 1}, {3, 1, 2, 1}, {2, 2, 2, 2},
                                     {4, 2, 2, 2}, {3, 4, 3, 3}, {4, 4, 4, 4}};
  for (const auto& [server_nics, client_nics, links, symmetric] : rows) {
    SCOPED_TRACE(fmt::format("{} and {} NICs", server_nics, client_nics));
    LlcPair pair(server_nics, client_nics);
    pair.talk();
    EXPECT_EQ(pair.client.tables.links().size(), links);
    EXPECT_EQ(pair.server.tables.symmetric_links().size(), symmetric);
    EXPECT_TRUE(agree(pair));
  }
}

// Linux sends a last CDC before its own DELETE LINK, and hangs unless that is acknowledged.
TEST(SmcLlc, AnEndThatAwaitsAFarewellKeepsItsLinkUntilThatComesOrForTwoSeconds) {
  for (const bool peer_answers : {true, false}) {
    LlcPair pair(1, 1);
    pair.talk();
    pair.server.control.terminate(true);
    pair.talk();
    pair.wait(1999ms);
    ASSERT_EQ(link_numbers(pair.server), std::vector<u8>{1});
    peer_answers ? pair.server.hear(1, DeleteLink{.all = true}) : pair.wait(1ms);
    EXPECT_TRUE(pair.server.tables.links().empty());
  }
}

TEST(SmcLlc, PeersLimitOnLinksIsKept) {
  LlcPair pair(4, 4);
  pair.talk(1);
  std::get<ConfirmLink>(pair.client.outbox.front().message).max_links = 2;
  pair.talk();
  EXPECT_EQ(link_numbers(pair.server), (std::vector<u8>{1, 2}));
}

TEST(SmcLlc, ReturningPortReplacesTheAsymmetricLink) {
  LlcPair pair(2, 2);
  pair.talk();
  pair.client.set_port(1, false);
  EXPECT_EQ(pair.talk(), fmt::format("c.delete_link? s.delete_link? c.delete_link! {}", kAddition));
  EXPECT_EQ(*pair.server.counters.asymmetric_links, 1U);
  pair.client.set_port(1, true);
  EXPECT_EQ(pair.talk(), fmt::format("c.add_link? {} s.delete_link? c.delete_link!", kAddition));
  EXPECT_EQ(link_numbers(pair.client), (std::vector<u8>{1, 4}));
  EXPECT_TRUE(agree(pair));
}

TEST(SmcLlc, ReturningPortCutsTheAdditionOfAnAsymmetricLinkShort) {
  LlcPair pair(2, 2);
  pair.talk();
  pair.server.set_port(1, false);
  EXPECT_EQ(pair.talk(4), "s.delete_link? c.delete_link! s.add_link? c.add_link!");
  pair.server.set_port(1, true);
  pair.talk();
  EXPECT_EQ(link_numbers(pair.client), (std::vector<u8>{1, 4}));
  EXPECT_EQ(*pair.server.counters.asymmetric_links, 0U);
  EXPECT_TRUE(agree(pair));
}

TEST(SmcLlc, ContinuationsNameEveryRmbOnANewLink) {
  LlcPair pair(4, 4);
  pair.talk();
  pair.client.confirm_new_rmb();
  EXPECT_EQ(pair.talk(),
            "c.confirm_rkey? s.confirm_rkey! c.confirm_rkey_cont? s.confirm_rkey_cont!");
  while (pair.client.tables.rmbs().size() < 255) pair.client.confirm_new_rmb();
  pair.talk();
  pair.server.set_port(2, false);
  pair.server.set_port(2, true);
  pair.talk();
  EXPECT_EQ(link_numbers(pair.client), (std::vector<u8>{1, 2, 4, 5}));
  EXPECT_TRUE(agree(pair));
}

TEST(SmcLlc, SilentLinkIsTestedAndThenLost) {
  LlcPair pair(1, 1);
  pair.talk();
  pair.wait(LlcEnd::kTestAfter);
  EXPECT_EQ(pair.talk(), "s.test_link? c.test_link? s.test_link! c.test_link!");
  pair.wait(LlcEnd::kTestAfter + 2s - 1ns);
  EXPECT_TRUE(pair.server.control.is_ready());
  pair.wait(1ns);
  EXPECT_EQ(pair.server.control.ending(), LinkControl::Ending::kLinksLost);
}

TEST(SmcLlc, S2ClientWaitsTwiceAsLongForTheFirstConfirmation) {
  LlcPair pair(2, 2);
  for (const LlcEnd* end : {&pair.server, &pair.client}) {
    pair.wait(5s - 1ns);
    EXPECT_FALSE(end->control.ending());
    pair.wait(1ns);
    EXPECT_EQ(end->control.ending(), LinkControl::Ending::kUnconfirmed);
  }
}

TEST(SmcLlc, S3DeleteLinkEndsALinkThatAwaitsItsConfirmation) {
  for (const bool is_at_server : {true, false}) {
    LlcPair pair(2, 2);
    pair.talk(6);
    ASSERT_TRUE(std::holds_alternative<ConfirmLink>(pair.server.outbox.at(0).message));
    (is_at_server ? pair.server : pair.client).hear(1, DeleteLink{.link = 2});
    pair.talk();
    EXPECT_EQ(link_numbers(pair.server), std::vector<u8>{1});
    EXPECT_TRUE(agree(pair));
  }
}

TEST(SmcLlc, S3RepeatedResponseIsDiscardedWheneverItComes) {
  for (u32 step = 2; step <= 8; ++step) {
    LlcPair pair(2, 2);
    std::vector<Llc> responses;
    for (u32 i = 0; i < step; ++i) {
      if (!pair.client.outbox.empty()) responses.push_back(pair.client.outbox.front().message);
      pair.talk(1);
    }
    for (const Llc& response : responses) pair.server.hear(1, response);
    EXPECT_EQ(*pair.server.counters.stray_messages, responses.size());
    pair.talk();
    EXPECT_EQ(link_numbers(pair.server), (std::vector<u8>{1, 2}));
    EXPECT_TRUE(agree(pair));
  }
}

TEST(SmcLlc, S3LateResponseDoesNotConfirmAnotherRmb) {
  LlcPair pair(1, 1);
  pair.talk();
  const RmbId first = pair.client.confirm_new_rmb();
  pair.wait(2 * kLlcWait);
  EXPECT_EQ(pair.client.control.keys().verdict_on(first), Verdict::kRefused);
  const RmbId second = pair.client.confirm_new_rmb();
  EXPECT_EQ(pair.talk(4), "c.confirm_rkey? s.confirm_rkey! c.confirm_rkey? s.confirm_rkey!");
  EXPECT_EQ(pair.client.control.keys().verdict_on(second), Verdict::kPending);
  pair.talk();
  EXPECT_EQ(pair.client.control.keys().verdict_on(second), Verdict::kConfirmed);
}

TEST(SmcLlc, DeleteLinkOnAnUnconfirmedLinkIsDiscarded) {
  LlcPair pair(2, 2);
  pair.talk(6);
  pair.client.hear(2, DeleteLink{.link = 1});
  EXPECT_EQ(*pair.client.counters.stray_messages, 1U);
  pair.talk();
  EXPECT_TRUE(agree(pair));
}

TEST(SmcLlc, S4AddLinkWinsOverTheConfirmRkeyThatCrossesIt) {
  LlcPair pair(2, 2);
  pair.talk(2);
  const RmbId rmb = pair.client.confirm_new_rmb();
  EXPECT_EQ(std::get<ConfirmRkey>(pair.client.outbox.at(0).message).left, 0);
  EXPECT_EQ(pair.talk(2), "s.add_link? c.confirm_rkey?");
  const auto refusal = std::get<ConfirmRkey>(pair.server.outbox.at(0).message);
  EXPECT_TRUE(refusal.reply && refusal.negative && refusal.retry);

  pair.talk();
  EXPECT_EQ(pair.client.control.keys().verdict_on(rmb), Verdict::kPending);
  pair.wait(1ms);
  EXPECT_EQ(std::get<ConfirmRkey>(pair.client.outbox.at(0).message).left, 1);
  EXPECT_EQ(pair.talk(), "c.confirm_rkey? s.confirm_rkey!");
  EXPECT_EQ(pair.client.control.keys().verdict_on(rmb), Verdict::kConfirmed);
  EXPECT_TRUE(agree(pair));
}

TEST(SmcLlc, S4TestLinkIsAnsweredDuringAnyExchange) {
  for (u32 step = 2; step < 8; ++step) {
    LlcPair pair(2, 2);
    pair.talk(step);
    for (LlcEnd* end : {&pair.server, &pair.client}) {
      end->confirm_new_rmb();
      end->hear(1, TestLink{.user_data = {1, 2, 3}});
      EXPECT_EQ(build_llc(end->outbox.back().message), build_llc(TestLink{true, {1, 2, 3}}));
    }
  }
}

TEST(SmcLlc, S5RmbIsFreedOnlyWhenDeleteRkeyHasEnded) {
  LlcPair pair(2, 2);
  pair.talk();
  const RmbId answered = pair.client.confirm_new_rmb();
  const RmbId unanswered = pair.client.confirm_new_rmb();
  pair.talk();
  const auto& rmbs = pair.client.tables.rmbs();
  pair.client.release(answered);
  EXPECT_EQ(pair.talk(1), "c.delete_rkey?");
  EXPECT_FALSE(knows(pair.server, pair.client, rmbs.at(answered)));
  EXPECT_EQ(pair.talk(), "s.delete_rkey!");
  EXPECT_FALSE(rmbs.contains(answered));

  pair.client.release(unanswered);
  pair.wait(2 * kLlcWait - 1ns);
  EXPECT_TRUE(pair.client.control.keys().take_undeleted().empty());
  pair.wait(1ns);
  EXPECT_EQ(pair.client.control.keys().take_undeleted(), std::vector{unanswered});
  EXPECT_TRUE(rmbs.contains(unanswered));
}

TEST(SmcLlc, KeyBeyondThe255thIsRefusedAsLinuxDoesUntilOneIsDeleted) {
  LlcPair pair(1, 1);
  pair.talk();
  const auto flags_for = [&](u32 key) {
    pair.server.hear(1, ConfirmRkey{.key = key});
    const auto reply = std::get<ConfirmRkey>(pair.server.outbox.back().message);
    return std::pair(reply.negative, reply.retry);
  };
  for (u32 key = 2; key <= 255; ++key) ASSERT_EQ(flags_for(key), std::pair(false, false));
  EXPECT_EQ(flags_for(256), std::pair(true, true));
  EXPECT_EQ(flags_for(255), std::pair(false, false));  // It has that one already.
  EXPECT_TRUE(pair.server.tables.has_overflowed());

  std::vector<BareKey> keys{{7}};
  DeleteRkey request{.count = 1};
  request.keys.fill_from(keys);
  pair.server.hear(1, request);
  EXPECT_FALSE(pair.server.tables.has_overflowed());
  EXPECT_EQ(flags_for(256), std::pair(false, false));
}

TEST(SmcLlc, RmbIsKnownByItsKeyOnALinkThatOnlyTheReceiverHasLost) {
  LlcPair pair(2, 2);
  pair.talk();
  const LinkId first{0};
  const LinkId second{1};
  const KeysByLink keys = pair.client.tables.rmb(pair.client.confirm_new_rmb()).keys;
  pair.server.set_port(1, false);
  pair.carry(pair.client);
  EXPECT_EQ(pair.server.tables.learn_peer_rmb(second, keys.at(second)),
            pair.server.tables.peer_rmb(first, keys.at(first).key));
}

TEST(SmcLlc, ProtocolErrorTakesItsLinkDownAndSaysWhyOnAnother) {
  for (const bool is_at_server : {true, false}) {
    LlcPair pair(2, 2);
    pair.talk();
    LlcEnd& end = is_at_server ? pair.server : pair.client;
    end.control.on_protocol_error(*end.tables.numbered(1));
    end.control.advance();
    const auto request = std::get<DeleteLink>(end.outbox.at(0).message);
    EXPECT_EQ(std::tuple(request.all, request.link, request.reason),
              std::tuple(false, 1, 0x0004'0000U));
    pair.talk();
    EXPECT_EQ(link_numbers(pair.other(end)), (std::vector<u8>{2, 3}));
    EXPECT_TRUE(agree(pair));
  }
}

TEST(SmcLlc, ProtocolErrorOnTheLastLinkEndsTheGroupAtBothEnds) {
  LlcPair pair(1, 1);
  pair.talk();
  pair.client.control.on_protocol_error(*pair.client.tables.numbered(1));
  const auto request = std::get<DeleteLink>(pair.client.outbox.at(0).message);
  EXPECT_EQ(std::tuple(request.all, request.orderly, request.reason),
            std::tuple(true, false, 0x0004'0000U));
  pair.talk();
  EXPECT_EQ(pair.client.control.ending(), LinkControl::Ending::kProtocolError);
  EXPECT_EQ(pair.server.control.ending(), LinkControl::Ending::kByPeer);
  EXPECT_TRUE(pair.client.tables.links().empty());
}

TEST(SmcLlc, DeleteRkeyMarksTheKeysThatAreUnknown) {
  LlcPair pair(1, 1);
  pair.talk();
  std::vector<BareKey> keys{{7}, {pair.client.tables.rmb({}).keys.at({}).key}, {9}};
  DeleteRkey request{.count = 3};
  request.keys.fill_from(keys);
  pair.server.hear(1, request);
  const auto reply = std::get<DeleteRkey>(pair.server.outbox.at(0).message);
  EXPECT_TRUE(reply.negative);
  EXPECT_EQ(reply.unknown, 0b1010'0000);
}

TEST(SmcLlc, KeyThatIsGivenOutAgainNamesTheNewerRmb) {
  LlcPair pair(1, 1);
  pair.talk();
  pair.server.hear(1, ConfirmRkey{.key = 7, .address = 0x1000});
  pair.server.hear(1, ConfirmRkey{.key = 7, .address = 0x2000});
  EXPECT_EQ(pair.server.tables.peer_rmb({}, 7)->at({}).address, 0x2000U);
}

void do_something(LlcPair& pair, LlcEnd& end, std::vector<RmbId>& held, Random& random) {
  const u64 choice = random.below(16);
  if (choice == 0) {
    end.set_port(static_cast<u32>(random.below(end.nics())), random.below(6) != 0);
  } else if (choice == 1) {
    held.push_back(end.confirm_new_rmb());
  } else if (choice == 2 && held.size() > 2) {
    std::swap(held[random.below(held.size())], held.back());
    end.release(held.back());
    held.pop_back();
  } else if (choice == 3) {
    pair.wait(100us);
  } else if (!end.outbox.empty()) {
    pair.carry(end);
  }
}

TEST(SmcLlc, EndsAgreeOrBothGiveUpHoweverExchangesCollide) {
  int survivors = 0;
  EXPECT_TRUE(holds([&] {
    Random random(*rc::gen::resize(100, rc::gen::arbitrary<u64>()), "llc");
    LlcPair pair(static_cast<u32>(1 + random.below(4)), static_cast<u32>(1 + random.below(4)));
    pair.talk(2);
    std::array<std::vector<RmbId>, 2> held;
    for (int step = 0; step < 300; ++step) {
      const u64 side = random.below(2);
      do_something(pair, side == 0 ? pair.server : pair.client, held[side], random);
    }
    for (int second = 0; second < 40; ++second) {
      pair.talk();
      pair.wait(1s);
    }
    pair.talk();
    const bool have_ended = pair.server.control.ending() && pair.client.control.ending();
    RC_ASSERT(have_ended || agree(pair));
    survivors += have_ended ? 0 : 1;
  }));
  EXPECT_GT(survivors, 100);
}

}  // namespace
}  // namespace qedsim::smc
