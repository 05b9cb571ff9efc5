import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmkp_ros.radar.decoder import MAX_FRAME_BYTES, Decoder
from mmkp_ros.radar.encoder import encode_frame
from mmkp_ros.radar.layouts import MAGIC

BANNER = b"******************************************\r\nxWR68xx MMW Demo 03.06.00.00\r\nmmwDemo:/>"
quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def demo_frame(number, tlvs, detections=0, padding=b"", version=0x03060000, platform=0xA6843, subframe=0):
    body = b"".join(struct.pack("<2I", tag, len(payload)) + payload for tag, payload in tlvs) + padding
    words = (version, 40 + len(body), platform, number, 12345, detections, len(tlvs), subframe)
    return MAGIC + struct.pack("<8I", *words) + body


def float_frame(number, rows, **options):
    tlvs = [(1, np.array(rows, "<f4").tobytes()), (7, struct.pack("<2h", 150, 500) * len(rows))]
    return demo_frame(number, tlvs, len(rows), **options)


def tracking_frame(number, records=((10, -20, 1000, 8000, 250),) * 4, **options):
    payload = struct.pack("<5f", 0.01, 0.01, 0.00028, 0.00025, 0.04)
    payload += b"".join(struct.pack("<bbhHH", *record) for record in records)
    return demo_frame(number, [(1020, payload)], len(records), **options)


def lab_frame(number, payload):
    """The 52-byte header."""
    header = MAGIC + struct.pack("<10IH", 0x02000004, 0xA1642, 0, 60 + len(payload), number, 0, 0, 0, 0, 0, 1)
    total = sum(struct.unpack("<25H", header))
    return header + struct.pack("<H2I", ~((total >> 16) + total) & 0xFFFF, 6, len(payload) + 8) + payload


def decode(*reads):
    decoder = Decoder()
    return [frame for data in reads for frame in decoder.feed(data)] + decoder.finish()


def numbers(*reads):
    return [frame.number for frame in decode(*reads)]


def bytewise(data):
    return [data[i : i + 1] for i in range(len(data))]


def test_encoded_points_come_back_at_once(person):
    (frame,) = Decoder().feed(encode_frame(7, person(0)))
    assert frame.number == 7
    np.testing.assert_array_equal(frame.points[:, :4], person(0)[:, :4])
    np.testing.assert_allclose(frame.points[:, 4], person(0)[:, 4], atol=0.051)


def test_axes_turn_to_rep_103_and_snr_to_decibels():
    (floats,) = decode(float_frame(1, [(0.5, 2, 0.25, -1)]))
    np.testing.assert_allclose(floats.points, [(2, -0.5, 0.25, -1, 15)])
    (compressed,) = decode(tracking_frame(1, [(10, -20, 1000, 40_000, 2500)]))
    level = 10 * np.cos(0.1)
    expected = (level * np.cos(0.2), level * np.sin(0.2), 10 * np.sin(0.1), 0.28, 20)
    np.testing.assert_allclose(compressed.points, [expected], rtol=1e-5)
    (spherical,) = decode(demo_frame(1, [(1000, struct.pack("<4f", 10, -0.2, 0.1, 0.28))], 1))
    np.testing.assert_allclose(spherical.points, [(*expected[:4], np.nan)], rtol=1e-5)


@pytest.mark.parametrize("count", [1, 4, 5, 8, 20])
def test_the_three_layouts_under_the_52_byte_header_are_told_apart(count):
    flat = (3 * np.cos(0.3), -3 * np.sin(0.3), 0, -0.5, 20)
    raised = (flat[0] * np.cos(0.2), flat[1] * np.cos(0.2), 3 * np.sin(0.2), -0.5, 20)
    for payload, expected in [
        (struct.pack("<4f", 3, 0.3, -0.5, 100) * count, flat),
        (struct.pack("<5f", 3, 0.3, 0.2, -0.5, 100) * count, raised),
        (struct.pack("<4f", 0.01, 0.05, 0.00025, 0.04) + struct.pack("<bbHH", 30, -10, 12_000, 2500) * count, flat),
    ]:
        (frame,) = decode(lab_frame(1, payload))
        np.testing.assert_allclose(frame.points, [expected] * count, rtol=1e-5)


def test_a_header_that_fails_its_checksum_is_dropped():
    damaged = bytearray(lab_frame(2, struct.pack("<4f", 3, 0.3, -0.5, 100)))
    damaged[25] ^= 1
    assert numbers(bytes(damaged)) == []


@quick
@given(st.lists(st.integers(0, 2**32 - 1), min_size=4, max_size=4), st.binary(max_size=31))
def test_version_platform_counter_and_padding_may_be_anything(words, padding):
    options = dict(zip(("version", "platform", "subframe"), words, strict=False), padding=padding)
    stream = float_frame(words[3], [(0, 1, 0, 0)], **options) + tracking_frame(5, **options)
    assert [(frame.number, len(frame.points)) for frame in decode(stream)] == [(words[3], 1), (5, 4)]


def test_empty_frames_of_every_kind_are_frames():
    frames = decode(demo_frame(1, []), demo_frame(2, [(1, b"")], padding=bytes(16)), tracking_frame(3, []))
    assert [(frame.number, frame.points.shape) for frame in frames] == [(1, (0, 5)), (2, (0, 5)), (3, (0, 5))]


@pytest.mark.parametrize("whole", [float_frame(2, [(0, 1, 0, 0)] * 3, padding=bytes(12)), tracking_frame(2)])
def test_a_frame_cut_anywhere_is_dropped_and_costs_no_other(whole):
    for length in range(1, len(whole)):
        stream = tracking_frame(1) + whole[:length] + tracking_frame(3)
        assert numbers(stream) == numbers(*bytewise(stream)) == [1, 3], length


def test_a_cut_frame_is_not_taken_for_an_empty_one_of_another_format():
    for number in range(30, 100):
        cut = float_frame(number, [(0, 1, 0, 0)] * 8)[:100]
        assert numbers(tracking_frame(1) + cut + tracking_frame(3)) == [1, 3], number


def test_boot_text_does_not_fill_a_cut_frame():
    for whole in (tracking_frame(2), float_frame(2, [(0, 1, 0, 0)] * 4)):
        assert numbers(whole[:-16] + BANNER + tracking_frame(3)) == [3]


def test_a_frame_that_ends_like_a_magic_word_comes_when_the_line_is_quiet():
    decoder, frame = Decoder(), tracking_frame(1, [(0, 0, 0, 8000, 0x0200)])
    assert decoder.feed(frame) == []
    assert [frame.number for frame in decoder.flush()] == [1]
    assert [frame.number for frame in decoder.feed(tracking_frame(2))] == [2]
    assert decoder.stats.resyncs == decoder.stats.skipped_bytes == 0


def test_padding_may_hold_a_magic_word():
    stream = b"".join(tracking_frame(number, padding=bytes(3) + MAGIC + bytes(9)) for number in (1, 2, 3))
    assert numbers(stream) == numbers(*bytewise(stream)) == [1, 2, 3]


def test_a_wild_length_does_not_hold_up_the_next_frame():
    liar = bytearray(tracking_frame(1))
    liar[12:16] = struct.pack("<I", MAX_FRAME_BYTES)
    decoder = Decoder()
    assert decoder.feed(bytes(liar)) == []
    assert [frame.number for frame in decoder.feed(tracking_frame(2))] == [2]


def test_unplaced_points_are_left_out_and_impossible_values_drop_the_frame():
    good = (0.5, 2, 0.25, -1)
    rows = [[good, (np.nan, 1, 1, 1), (1, np.inf, 1, 1)], [good, (1e20, 1, 1, 1)], [good, (1, 1, 1, 5e3)], [good] * 9]
    frames = decode(b"".join(float_frame(number, points) for number, points in enumerate(rows)))
    assert [(frame.number, len(frame.points)) for frame in frames] == [(0, 1), (3, 9)]


def test_counts_that_disagree_drop_the_frame():
    points = (1, bytes(32))
    assert numbers(demo_frame(1, [points], 3), demo_frame(2, [points, (7, bytes(4))], 2)) == []


SAMPLES = [
    tracking_frame(1),
    tracking_frame(2, padding=MAGIC[:3]),
    tracking_frame(3, padding=MAGIC + b"x"),
    float_frame(4, [(0, 1, 0, 0)] * 2),
    demo_frame(5, []),
    lab_frame(6, struct.pack("<4f", 3, 0.3, -0.5, 100)),
]


@st.composite
def damaged_frames(draw):
    frame = bytearray(draw(st.sampled_from(SAMPLES)))
    for at, value in draw(st.lists(st.tuples(st.integers(0, len(frame) - 1), st.integers(0, 255)), max_size=3)):
        frame[at] = value
    return bytes(frame[: len(frame) - draw(st.integers(0, 9) | st.integers(0, len(frame)))])


junk = st.binary(max_size=60) | st.sampled_from([MAGIC, MAGIC[:5], BANNER])


@quick
@given(st.lists(st.sampled_from(SAMPLES) | damaged_frames() | junk, max_size=12), st.lists(st.integers(0, 900)))
def test_any_split_of_any_stream_gives_the_same_sound_frames(pieces, cuts):
    stream, cuts = b"".join(pieces), sorted(cuts)
    split = [stream[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    whole, *others = (
        [(frame.number, frame.points.tobytes()) for frame in decode(*reads)]
        for reads in ([stream], split, bytewise(stream))
    )
    assert others == [whole, whole]
    assert all(np.abs(frame.points[:, :3]).max(initial=0) <= 1000 for frame in decode(stream))


@quick
@given(st.lists(st.lists(damaged_frames() | junk, max_size=3), min_size=1, max_size=5))
def test_no_damage_costs_a_good_frame(gaps):
    good = [2**31 + 2**16 + 2**8 + index for index in range(len(gaps))]
    stream = b"".join(b"".join(gap) + tracking_frame(number) for number, gap in zip(good, gaps, strict=True))
    assert [number for number in numbers(stream) if number in good] == good


def test_the_buffer_stays_within_its_limit():
    decoder, noise = Decoder(), np.random.default_rng(0).bytes(50_000)
    for length in (MAX_FRAME_BYTES, MAX_FRAME_BYTES + 1, 2**32 - 1):
        decoder.feed(MAGIC + struct.pack("<2I", 0, length))
        for _ in range(30):
            assert decoder.feed(noise) == []
            assert decoder.buffered <= MAX_FRAME_BYTES + 2 * len(MAGIC)
    assert decoder.feed(MAGIC * 5000) == []
    assert decoder.buffered <= 2 * len(MAGIC)
