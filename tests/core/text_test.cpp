#include "core/text.hpp"

#include "core/address.hpp"
#include "core/digest.hpp"
#include "core/platform.hpp"
#include "core/url.hpp"
#include "core/version.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {
using namespace std::string_view_literals;

TEST_CASE("text: a file reads the same however it was saved") {
  const std::string clean = "a: \xC3\xA9\xF0\x9F\x98\x80\n";
  CHECK(decode_text("\xEF\xBB\xBF"
                    "a: \xC3\xA9\xF0\x9F\x98\x80\r\n") == clean);
  CHECK(decode_text("\xFF\xFE"
                    "a\0:\0 \0\xE9\0\x3D\xD8\x00\xDE\r\0\n\0"sv) == clean);
  CHECK(decode_text("\xFE\xFF\0a\0:\0 \0\xE9\xD8\x3D\xDE\x00\0\n"sv) == clean);
}

TEST_CASE("text: only well-formed UTF-8 counts as such") {
  CHECK(is_utf8("plain \xC3\xA9 \xE2\x82\xAC \xF0\x9F\x98\x80"));
  for (const auto bad : {"caf\xE9"sv, "\x80"sv, "\xC0\xAF"sv, "\xED\xA0\x80"sv, "\xE2\x82"sv}) {
    CHECK_FALSE(is_utf8(bad));
  }
}

TEST_CASE("text: encodings match their standards' examples") {
  CHECK(to_base64("f") == "Zg==");
  CHECK(to_base64("fo") == "Zm8=");
  CHECK(to_base64("foobar") == "Zm9vYmFy");
  CHECK(Digest::of("abc").hex() ==
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  CHECK_FALSE(Digest::parse("../" + std::string(61, 'a')));
  CHECK(normalize_python_name("My_Pkg.-x") == "my-pkg-x");
}

TEST_CASE("text: a suggestion is made for a slip, and not for another word") {
  CHECK(nearest("nofiles", {"proxy", "nofile"}) == "nofile");
  CHECK(nearest("DNS", {"ntp", "dns"}) == "dns");
  CHECK_FALSE(nearest("firewall", {"proxy", "nofile"}));
}

TEST_CASE("url: parts are told apart, and credentials are kept out of messages") {
  const Url url = Url::parse("HTTP://me:p%40ss@[FD00::1]:3128/a%2Bb?c#d").value_or(Url{});
  CHECK(url.userinfo == "me:p%40ss");
  CHECK(url.public_text() == "http://[fd00::1]:3128/a%2Bb?c");
  CHECK_FALSE(Url::parse("http://host.example:70000"));
  CHECK_FALSE(Url::parse("host.example:80"));
  CHECK(percent_decode("1%3a2+3%2b%252%") == "1:2+3+%2%");
  CHECK(redact_credentials("a=\"http://u:p@w@h.example\" and https://h.example/x@y") ==
        "a=\"http://***@h.example\" and https://h.example/x@y");
  CHECK(describe({Code::Io, "at http://u:secret@h.example", "retry"}) ==
        "error[io]: at http://***@h.example\nfix: retry\n");
}

TEST_CASE("address: a range covers its own addresses only") {
  const auto range = AddressRange::parse("10.77.0.11/23").value_or(AddressRange{});
  CHECK(range.covers("10.77.1.255"));
  CHECK_FALSE(range.covers("10.77.2.0"));
  CHECK_FALSE(range.covers("a4d::"));
  CHECK_FALSE(AddressRange::parse("10.0.0.0/33"));
  CHECK_FALSE(is_host_name("10.0.0.256"));
}

TEST_CASE("platform: the OS is named as os-release names it") {
  CHECK(os_from_release_file("ID_LIKE=debian\nID=ubuntu\nVERSION_ID=\"24.04\"\n") ==
        "ubuntu-24.04");
  CHECK(os_from_release_file("").empty());
}

TEST_CASE("version: it compares by its numbers, and is read whole or from a longer text") {
  CHECK(Version::parse("3.9") < Version::parse("3.10"));
  CHECK(Version::parse("1.34.3").value_or(Version{}).text() == "1.34.3");
  for (const char* text : {"", "3.", ".3", "3..1", "3.10rc1", "v1.2", "1.x.2"})
    CHECK_FALSE(Version::parse(text));
  CHECK(major_minor("2.36-9+deb12u1") == "2.36");
  CHECK(major_minor("3") == "3.0");
}

TEST_CASE("text: a size counts as its unit says") {
  CHECK(parse_size("4.7 GB") == 4700000000);
  CHECK(parse_size("4GiB") == 4ULL << 30);
  CHECK(parse_size("4g") == 4ULL << 30);
  for (const char* text : {"", "GB", "-1", "1.2.3M", "4 apples", "99999999999999999999T"})
    CHECK_FALSE(parse_size(text));
}

}  // namespace airgap::test
