"""Files are read from disks, web servers, S3 and playlists, and only under the media roots."""

import asyncio
import base64
import gzip
import os
import re
import signal
from contextlib import aclosing

import boto3
import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7
from moto.server import ThreadedMotoServer

from nextreel.models.child_process import ChildFailed
from nextreel.models.vision.footage import SamplingPlan
from nextreel.services.local.ports import free_port
from nextreel.streams.errors import OperatorError
from nextreel.streams.media import files
from nextreel.streams.media.decoder import MediaDecoder
from nextreel.streams.media.jobs import DecodeJob
from nextreel.streams.media.roots import Roots
from nextreel.streams.media.worker import run_job
from tests.support.faulty_decoder import FaultyDecoder
from tests.support.media import film, repeat_video, scene, write_hls, write_video
from tests.support.storage import point_at_s3_mock
from tests.support.web import WebServer

FILM, CUTS_S = film(36, 24, 12), (1.5, 2.5)
OUTSIDE = "outside NEXTREEL_MEDIA_ROOTS"


def read(uri, *roots, known=""):
    return run_job(DecodeJob(str(uri), list(map(str, roots)), SamplingPlan(4), known))


def assert_is_the_film(outcome):
    assert outcome.error is None
    assert (*outcome.footage.cuts_s, outcome.footage.duration_s) == pytest.approx((*CUTS_S, 3), abs=0.1)


def assert_refused(outcome, reason=OUTSIDE):
    assert (outcome.footage, outcome.transient) == (None, False)
    assert reason in outcome.error


def playlist(*lines):
    return "\n".join(["#EXTM3U", "#EXT-X-TARGETDURATION:3", *lines, "#EXT-X-ENDLIST", ""])


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("film") / "film.mp4", FILM).read_bytes()


@pytest.fixture
def root(tmp_path, video):
    """`media`, beside `media-private`. Each holds the film."""
    for folder in ("media", "media-private"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.mp4").write_bytes(video)
    return tmp_path / "media"


@pytest.fixture
def site(root, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(files, "_BLOCK", 4096)
    with WebServer(root.parent) as server:
        yield server


@pytest.fixture
def elsewhere(root):
    with WebServer(root.parent) as server:
        yield server
    assert server.requests == []


def test_local_files_are_named_by_path_or_url_and_through_links_that_stay_inside(root, tmp_path):
    odd = (root / "a.mp4").rename(root / "é 100% #1?.mp4")
    (root / "link.mp4").symlink_to(odd)
    (tmp_path / "mount").symlink_to(root)
    for uri in (odd, odd.as_uri(), root / "link.mp4", tmp_path / "mount" / odd.name):
        assert_is_the_film(read(uri, tmp_path / "mount"))


@pytest.mark.parametrize(
    "uri",
    [
        "{root}-private/a.mp4",
        "{root}-private/missing.mp4",
        "{root}/../media-private/a.mp4",
        "file://{root}/%2e%2e/media-private/a.mp4",
        "{root}/file-link",
        "{root}/folder-link/a.mp4",
        "{root}/a.mp4\0",
        "a.mp4",
        "concat:{root}/a.mp4|{root}-private/a.mp4",
        "subfile,,start,0,end,0,,:{root}-private/a.mp4",
        "pipe:0",
    ],
)
def test_no_local_name_leads_outside(root, uri):
    (root / "file-link").symlink_to(f"{root}-private/a.mp4")
    (root / "folder-link").symlink_to(f"{root}-private")
    assert_refused(read(uri.format(root=root), root))


def test_a_link_put_in_after_the_check_is_not_followed(root, monkeypatch):
    (root / "show").mkdir()
    admit = Roots.admit

    def admit_then_swap(roots, uri):
        location = admit(roots, uri)
        (root / "show").rmdir()
        (root / "show").symlink_to(f"{root}-private")
        return location

    monkeypatch.setattr(Roots, "admit", admit_then_swap)
    assert_refused(read(root / "show/a.mp4", root), "cannot be")


def test_ffmpeg_opens_no_file_that_a_script_names(root):
    (root / "link.mp4").symlink_to(f"{root}-private/a.mp4")
    (root / "script.mp4").write_text("ffconcat version 1.0\nfile link.mp4\n")
    assert_refused(read(root / "script.mp4", root), "not a video")


def test_with_no_roots_nothing_is_read_and_the_reason_names_the_setting(root):
    assert_refused(read(root / "a.mp4"), "NEXTREEL_MEDIA_ROOTS is not set")


def test_a_root_that_makes_no_sense_is_named():
    with pytest.raises(OperatorError, match="'gopher://films'"):
        Roots(["gopher://films"])


def test_what_is_no_readable_file_says_why(root):
    os.mkfifo(root / "pipe.mp4")
    (root / "empty.mp4").touch()
    assert_refused(read(root / "pipe.mp4", root), "not a file")
    assert_refused(read(root, root), "not a file")
    assert_refused(read(root / "empty.mp4", root), "empty")
    assert_refused(read(root / "missing.mp4", root), "no such file")
    assert read(root / "unmounted/a.mp4", root / "unmounted").transient


@pytest.mark.parametrize("remote", [False, True])
def test_a_file_is_decoded_again_only_if_it_has_changed(root, site, remote):
    base = f"{site.url}/media" if remote else root
    fingerprint = read(f"{base}/a.mp4", base).fingerprint
    again = read(f"{base}/a.mp4", base, known=fingerprint)
    assert (again.fingerprint, again.footage, again.error) == (fingerprint, None, None)
    write_video(root / "a.mp4", scene(1, 12))
    assert read(f"{base}/a.mp4", base, known=fingerprint).footage.duration_s == 0.5


def test_web_servers_are_read_with_and_without_ranges(root, site):
    site.redirects["/media/moved.mp4"] = "/media/a.mp4?signature=1"
    assert_is_the_film(read(f"{site.url}/media/moved.mp4", f"{site.url}/media/"))
    with WebServer(root, ranges=False) as plain:
        assert_is_the_film(read(f"{plain.url}/a.mp4", plain.url))
        assert len(plain.requests) == 1


@pytest.mark.parametrize(
    "uri",
    [
        "{site}/media-private/a.mp4",
        "{site}/media/../media-private/a.mp4",
        "{site}/media/%2e%2e/media-private/a.mp4",
        "{site}/media/%252e%252e%252fmedia-private/a.mp4",
        "{site}/media/..;/media-private/a.mp4",
        "{site}/media/..\\media-private/a.mp4",
        "{site}@{elsewhere_host}/media/a.mp4",
        "{elsewhere}/media/a.mp4",
        "{elsewhere}/?{site}/media/a.mp4",
        "{root}/a.mp4",
    ],
)
def test_no_url_leads_outside(root, site, elsewhere, uri):
    host = elsewhere.url.removeprefix("http://")
    uri = uri.format(site=site.url, elsewhere=elsewhere.url, elsewhere_host=host, root=root)
    assert_refused(read(uri, f"{site.url}/media"))
    assert site.requests == []


@pytest.mark.parametrize(
    "target", ["{elsewhere}/media/a.mp4", "/media-private/a.mp4", "file://{root}-private/a.mp4"]
)
def test_no_redirect_leads_outside(root, site, elsewhere, target):
    site.redirects["/media/moved.mp4"] = target.format(elsewhere=elsewhere.url, root=root)
    assert_refused(read(f"{site.url}/media/moved.mp4", f"{site.url}/media", root))
    assert site.requests == ["/media/moved.mp4"]


def test_a_server_in_trouble_is_told_from_a_file_that_is_not_there(site):
    uri, closed = f"{site.url}/media/a.mp4", f"http://127.0.0.1:{free_port()}"
    assert read(f"{closed}/a.mp4", closed).transient
    for status in (503, 429, lambda start: start > 0 and 502):
        site.statuses["/media/a.mp4"] = status
        assert read(uri, site.url).transient
    site.redirects["/loop"] = "/loop"
    assert_refused(read(f"{site.url}/loop", site.url), "too many")
    assert_refused(read(f"{site.url}/missing.mp4", site.url), "404")


def test_a_server_that_fails_in_mid_film_is_not_taken_for_a_short_film(root, site, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 1 << 16)
    size = repeat_video(root / "a.mp4", root / "long.ts", 30).stat().st_size
    site.statuses["/media/long.ts"] = lambda start: 0.5 < start / size < 0.7 and 503
    outcome = read(f"{site.url}/media/long.ts", site.url)
    assert (outcome.footage, outcome.transient) == (None, True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"hls_segment_type": "fmp4"},
        {"hls_flags": "single_file"},
        {"hls_segment_type": "fmp4", "hls_flags": "single_file"},
    ],
)
def test_hls_is_the_film(root, site, options):
    write_hls(root / "show/index.m3u8", FILM, **options)
    assert_is_the_film(read(root / "show/index.m3u8", root))
    assert_is_the_film(read(f"{site.url}/media/show/index.m3u8", f"{site.url}/media"))


def test_of_several_renditions_the_smallest_sharp_one_is_read(root, site):
    write_hls(root / "360/index.m3u8", FILM)
    renditions = {
        "sound": 'BANDWIDTH=1,CODECS="mp4a.40.2"',
        "1080": "BANDWIDTH=900,RESOLUTION=1920x1080",
        "360": "BANDWIDTH=300,RESOLUTION=640x360",
        "144": "BANDWIDTH=100,RESOLUTION=256x144",
    }
    lines = [f"#EXT-X-STREAM-INF:{info}\r\n{name}/index.m3u8" for name, info in renditions.items()]
    (root / "master").write_text("\r\n".join(["\ufeff#EXTM3U", *lines]))
    assert_is_the_film(read(f"{site.url}/media/master", site.url))


def test_of_variants_of_unknown_size_the_one_that_may_be_sound_is_not_read(root):
    write_hls(root / "video/index.m3u8", FILM)
    lines = [
        f"#EXT-X-STREAM-INF:PROGRAM-ID=1, BANDWIDTH={n}\n{name}/index.m3u8"
        for n, name in [(64, "sound"), (800, "video")]
    ]
    (root / "master.m3u8").write_text("\n".join(["#EXTM3U", *lines]))
    assert_is_the_film(read(root / "master.m3u8", root))


def test_variables_pass_from_the_url_through_the_master_playlist(root, site):
    write_hls(root / "s3cret/index.m3u8", FILM)
    master = ['#EXT-X-DEFINE:QUERYPARAM="token"', '#EXT-X-DEFINE:NAME="v",VALUE="low"']
    (root / "master.m3u8").write_text(playlist(*master, "#EXT-X-STREAM-INF:BANDWIDTH=1\n{$v}.m3u8"))
    segments = [f"#EXTINF:1,\n{{$token}}/index{number}.ts" for number in range(3)]
    (root / "low.m3u8").write_text(playlist('#EXT-X-DEFINE:IMPORT="token"', *segments))
    assert_is_the_film(read(f"{site.url}/media/master.m3u8?token=s3cret", site.url))


def test_a_gzipped_playlist_is_read_whole(root, site):
    write_hls(root / "index.m3u8", FILM)
    site.gzipped = {"/media/index.m3u8", "/media/index1.ts", "/media/a.mp4"}
    assert_is_the_film(read(f"{site.url}/media/index.m3u8", site.url))
    assert_is_the_film(read(f"{site.url}/media/a.mp4", site.url))
    (root / "stored.m3u8").write_bytes(stored := gzip.compress((root / "index.m3u8").read_bytes()))
    assert_is_the_film(read(root / "stored.m3u8", root))
    (root / "stored.m3u8").write_bytes(stored[:-20])
    assert_refused(read(root / "stored.m3u8", root), "cut short")


@pytest.mark.parametrize("kind", ["", "#EXT-X-PLAYLIST-TYPE:EVENT"])
def test_a_live_playlist_gives_pictures_and_no_duration(root, kind):
    write_hls(root / "index.m3u8", FILM)
    text = (root / "index.m3u8").read_text().replace("#EXT-X-ENDLIST", "")
    (root / "live.m3u8").write_text(text.replace("#EXT-X-PLAYLIST-TYPE:VOD", kind))
    footage = read(root / "live.m3u8", root).footage
    assert (footage.duration_s, footage.cuts_s, len(footage.samples)) == (None, (), 4)
    (root / "index.m3u8").write_text(text)
    assert_is_the_film(read(root / "index.m3u8", root))
    (root / "index0.ts").unlink()  # the window has moved on
    assert read(root / "live.m3u8", root).transient


def test_a_gap_keeps_its_time_and_its_bytes(root):
    write_hls(root / "index.m3u8", film(24, 24, 12, 12), hls_flags="single_file")
    text = re.sub(r"@\d+", "", (root / "index.m3u8").read_text())  # each range follows the one before
    before, *segments = text.split("#EXTINF")
    (root / "index.m3u8").write_text("#EXTINF".join([before, segments[0] + "#EXT-X-GAP\n", *segments[1:]]))
    footage = read(root / "index.m3u8", root).footage
    assert (*footage.cuts_s, footage.duration_s) == pytest.approx((2, 2.5, 3), abs=0.1)
    (root / "index.ts").write_bytes((root / "index.ts").read_bytes()[:-500])
    assert_refused(read(root / "index.m3u8", root), "cut short")


KEY = bytes(range(16))


def encrypt(path, iv, key=KEY):
    encryptor, padder = (
        Cipher(algorithms.AES128(key), modes.CBC(iv.to_bytes(16))).encryptor(),
        PKCS7(128).padder(),
    )
    path.write_bytes(encryptor.update(padder.update(path.read_bytes()) + padder.finalize()))


@pytest.mark.parametrize("header", ["encrypted", "with a key of its own", "before the key", "left clear"])
def test_the_header_of_encrypted_fragments(root, header):
    write_hls(root / "index.m3u8", FILM, hls_segment_type="fmp4")
    (root / "key").write_bytes(KEY)
    key, section = '#EXT-X-KEY:METHOD=AES-128,URI="key",IV=0X09', '#EXT-X-MAP:URI="init.mp4"'
    other = f'#EXT-X-KEY:METHOD=AES-128,URI="data:;base64,{base64.b64encode(KEY[::-1]).decode()}",IV=0x09'
    drm = '#EXT-X-KEY:METHOD=SAMPLE-AES,URI="skd://a,b",KEYFORMAT="com.apple.streamingkeydelivery"'
    tags = {"before the key": [section, key], "with a key of its own": [other, section, key]}
    if header in ("encrypted", "with a key of its own"):
        encrypt(root / "init.mp4", 9, KEY if header == "encrypted" else KEY[::-1])
    for number in range(3):
        encrypt(root / f"index{number}.m4s", 9)
    segments = [f"#EXTINF:1,\nindex{number}.m4s" for number in range(3)]
    (root / "index.m3u8").write_text(playlist(*tags.get(header, [key, section]), drm, *segments))
    assert_is_the_film(read(root / "index.m3u8", root))


def test_encrypted_segments_are_read_with_their_key(root):
    write_hls(root / "index.m3u8", FILM)
    (root / "key").write_bytes(KEY)
    for number, iv in enumerate([7, 8, 255]):
        encrypt(root / f"index{number}.ts", iv)
    text = playlist(
        *("#EXT-X-MEDIA-SEQUENCE:7", '#EXT-X-KEY:METHOD=AES-128,URI="key"'),
        *("#EXTINF:1,", "index0.ts", "#EXTINF:1,", "index1.ts"),
        *(f'#EXT-X-KEY:METHOD=AES-128,URI="key",IV=0x{255:032x}', "#EXTINF:1,", "index2.ts"),
    )
    (root / "index.m3u8").write_text(text)
    assert_is_the_film(read(root / "index.m3u8", root))
    (root / "index.m3u8").write_text(text.replace("AES-128", "SAMPLE-AES"))
    assert_refused(read(root / "index.m3u8", root), "name a picture")


def test_a_long_playlist_with_breaks_is_sampled_without_fetching_it_all(root, site, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 1 << 20)
    write_video(root / "0.ts", film(8, 12, size=(64, 36)), rate=2)
    lines = [f"#EXT-X-DISCONTINUITY\n#EXTINF:10,\n0.ts?{number}" for number in range(720)]
    (root / "index.m3u8").write_text(playlist(*lines))
    footage = read(f"{site.url}/media/index.m3u8", site.url).footage
    assert (footage.duration_s, footage.shots_estimated) == (7200, True)
    assert footage.shots == pytest.approx(1440, rel=0.1)
    assert set(np.round(footage.cuts_s) % 10) == {0, 4}
    assert len(site.requests) < 200


@pytest.mark.parametrize(
    "target", ["../media-private/a.mp4", "{elsewhere}/media/a.mp4", "file://{root}-private/a.mp4"]
)
@pytest.mark.parametrize(
    "lines",
    [
        "#EXTINF:3,\n{target}",
        "#EXTINF:1,\nindex0.ts\n#EXTINF:3,\n{target}",
        '#EXT-X-MAP:URI="{target}"\n#EXTINF:1,\nindex0.ts',
        '#EXT-X-KEY:METHOD=AES-128,URI="{target}"\n#EXTINF:1,\nindex0.ts',
        "#EXT-X-STREAM-INF:BANDWIDTH=1\n{target}",
    ],
    ids=["segment", "later segment", "header", "key", "rendition"],
)
def test_no_playlist_leads_outside(root, site, elsewhere, lines, target):
    write_video(root / "index0.ts", FILM[:24])
    target = target.format(elsewhere=elsewhere.url, root=root)
    (root / "index.m3u8").write_text(playlist(lines.format(target=target)))
    for base in (root, f"{site.url}/media"):
        assert_refused(read(f"{base}/index.m3u8", base))
    assert not any("private" in path for path in site.requests)


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("", "no segments"),
        ("#EXT-X-STREAM-INF:BANDWIDTH=1\nindex.m3u8", "no segments"),
        ("#EXTINF:3,\nindex.m3u8", "not a video"),
        ("#EXTINF:3,\nmissing.ts", "no such file"),
        ("#EXTINF:three,\na.mp4", "not valid HLS"),
        ("#EXTINF:nan,\na.mp4", "not valid HLS"),
        ("#EXTINF:3,\n{$undefined}.mp4", "not valid HLS"),
        ("#EXTINF:3,\nhttp://[/a.mp4", "not valid HLS"),
    ],
)
def test_a_broken_playlist_says_why(root, lines, reason):
    (root / "index.m3u8").write_text(playlist(lines))
    assert_refused(read(root / "index.m3u8", root), reason)


def test_s3(root, monkeypatch):
    port = point_at_s3_mock(monkeypatch)
    assert read("s3://films/media/a.mp4", "s3://films/media").transient

    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    try:
        s3 = boto3.Session().client("s3")
        s3.create_bucket(Bucket="films")
        write_hls(root / "50% é/index.m3u8", FILM)
        for file in filter(os.path.isfile, root.parent.rglob("*")):
            s3.put_object(Bucket="films", Key=str(file.relative_to(root.parent)), Body=file.read_bytes())
        assert_is_the_film(read("s3://films/media/a.mp4", "s3://films/media"))
        assert_is_the_film(read("s3://films/media/50% é/index.m3u8", "s3://films"))
        assert_refused(read("s3://films/media/missing.mp4", "s3://films/media"), "no such file")
        assert_refused(read("s3://films/media-private/a.mp4", "s3://films/media"))
        assert_refused(read("s3://films/media/../media-private/a.mp4", "s3://films/media"))
        assert_refused(read("s3://films/media/a.mp4", "s3://film"))
    finally:
        server.stop()


def test_a_decoder_that_hangs_or_is_killed_is_replaced(root, site):
    site.hold("/media/stuck.mp4")
    release = site.hold("/media/later.mp4")

    def job(name):
        return DecodeJob(f"{site.url}/media/{name}", [site.url], SamplingPlan(4))

    async def scenario():
        async with aclosing(MediaDecoder(time_limit_s=0.5)) as impatient:
            child = impatient.start()
            assert_refused(await impatient.run(job("stuck.mp4")), "not decoded within 0.5 s")
            assert await asyncio.to_thread(child.wait) == -signal.SIGKILL
        async with aclosing(MediaDecoder(time_limit_s=120)) as decoder:
            decoder.start().kill()
            assert_is_the_film(await decoder.run(job("a.mp4")))

            decoder.pause(True)
            assert os.WIFSTOPPED(os.waitpid(decoder.start().pid, os.WUNTRACED)[1])
            decoder.pause(False)
            assert_is_the_film(await decoder.run(job("a.mp4")))

            # As when the analyzer is killed: the child sees its input close, and ends in mid-job.
            child = decoder.start()
            stuck = asyncio.create_task(decoder.run(job("later.mp4")))
            while "/media/later.mp4" not in site.requests:
                await asyncio.sleep(0.01)
            child.stdin.close()
            assert await asyncio.to_thread(child.wait) != -signal.SIGKILL
            release.set()
            await stuck

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("fault", "only", "blamed"),
    [
        ("refusal", "", False),  # FFmpeg's answer to a damaged file, but for every file
        ("crash", "", False),
        ("out of memory", "a.mp4", False),
        ("crash", "a.mp4", True),
    ],
)
def test_a_file_is_blamed_only_by_a_decoder_that_reads_others(root, monkeypatch, fault, only, blamed):
    FaultyDecoder(root, monkeypatch).set(fault, only)

    async def decode():
        async with aclosing(MediaDecoder(time_limit_s=120)) as decoder:
            return await decoder.run(DecodeJob(str(root / "a.mp4"), [str(root)], SamplingPlan(4)))

    if blamed:
        assert_refused(asyncio.run(decode()), "it crashes the decoder")
    else:
        with pytest.raises(ChildFailed):
            asyncio.run(decode())
