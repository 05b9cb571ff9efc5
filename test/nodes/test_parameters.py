"""Parameters: declared, tuned live, and read from the file that users write."""

import pytest
from rcl_interfaces.srv import DescribeParameters

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.parameters import read_parameters
from mmkp_ros.core.resources import share_dir
from mmkp_ros.core.settings import validated
from mmkp_ros.nodes import NODES, node_class
from mmkp_ros.nodes.fusion import FusionNode
from mmkp_ros.nodes.support.parameters import describe, leaves
from mmkp_ros.nodes.support.plan import Arguments, add_nodes, make_plan, ros_arguments
from mmkp_ros.nodes.support.process import Process


def planned(can_pair=True, **arguments):
    plan = make_plan(validated(Arguments, arguments, "run"), can_pair)
    return {name: plan.parameters(name) for name in plan.kinds}


@pytest.fixture
def with_file(tmp_path):
    """The settings of nodes that rcl has given this parameter file."""

    def start(text, nodes="fusion", **arguments):
        (tmp_path / "params.yaml").write_bytes(text.encode())
        plan = make_plan(Arguments(params=tmp_path / "params.yaml", nodes=nodes, **arguments))
        with Process(ros_arguments(plan)) as process:
            return {name: node.settings for name, node in add_nodes(process, plan).items()}

    return start


@pytest.mark.parametrize("kind", NODES)
def test_every_parameter_has_a_description_and_every_number_a_range(kind):
    for name, _, field in leaves(node_class(kind).Parameters()):
        described = describe(field, live=False)
        assert described.description, name
        if field.annotation in (int, float, int | None, float | None):
            (bounds,) = (*described.integer_range, *described.floating_point_range)
            assert -1e6 < bounds.from_value < bounds.to_value < 1e6, name


@pytest.mark.parametrize("kind", NODES)
def test_the_shipped_file_lists_every_setting_at_its_default(kind):
    path = share_dir() / "config" / "params.yaml"
    text, given = path.read_text(), read_parameters(path, [kind])
    for name, default, _ in leaves(node_class(kind).Parameters()):
        if name in (*Arguments.model_fields, "radar", "bag", "images", "split", "limit", "publish_images"):
            continue
        assert f"# {name}:" in text if default is None else given[name] == default, name


def test_live_parameters_take_effect_and_others_are_refused(user):
    nodes = user.start(height=1, nodes="fusion,monitor")
    assert user.set("fusion", "tracker.hold", 3).successful
    assert nodes["fusion"]._frontend.tracker.settings.hold == 3
    assert user.set("monitor", "posture.fall_stay", 5.5).successful
    assert nodes["monitor"]._monitor.settings.fall_stay == 5.5

    for name, value in [("tracker.hold", -1), ("tracker.hold", "long"), ("window", 51), ("height", 2.0)]:
        assert not user.set("fusion", name, value).successful
    assert (nodes["fusion"].settings.tracker.hold, nodes["fusion"].settings.height) == (3, 1)

    window, height = user.call(DescribeParameters, "fusion/describe_parameters", names=["window", "height"]).descriptors
    assert (window.read_only, window.integer_range[0].to_value, height.read_only) == (False, 50, True)


def test_a_node_started_alone_refuses_a_misspelt_parameter(user):
    with pytest.raises(MmkpError, match="did you mean 'height'"):
        user.process.add(FusionNode, "fusion", user.namespace, hieght=1.0)


def test_a_file_as_windows_saves_it_and_an_argument_that_outranks_it(with_file):
    text = "\ufefffusion:\r\n  ros__parameters:\r\n    Window: '3'\r\n    height: 2\r\n    align: false\r\n\r\n"
    fusion = with_file(text, height=1)["fusion"]
    assert (fusion.window, fusion.height, fusion.align) == (3, 1, False)


def test_the_shipped_file_loads(with_file):
    text = (share_dir() / "config" / "params.yaml").read_text()
    for name, settings in with_file(text, "fusion,pose,monitor,markers,humans").items():
        assert settings == node_class(name).Parameters()


def test_a_robots_own_file_with_keys_that_only_some_nodes_have(with_file):
    text = """
amcl: {ros__parameters: {max_particles: 2000, window: 9}}
camera: {ros__parameters: {video_device: /dev/video0}}
/**:
  ros__parameters: {robot_radius: 0.3, plugins: [a, b], window: 2, right: cam1, posture: {zone_margin: 0.5}}
"""
    settings = with_file(text, "fusion,pose,monitor")
    assert (settings["fusion"].window, settings["monitor"].posture.zone_margin) == (2, 0.5)


def test_sections_hold_for_their_own_namespace(with_file):
    text = """
/**: {ros__parameters: {window: 1}}
/hall/fusion: {ros__parameters: {window: 2}}
kitchen: {fusion: {ros__parameters: {window: 3}}}
/upstairs/**: {ros__parameters: {window: 4}}
"""
    spaces = ("", "hall", "kitchen", "upstairs/bath")
    assert [with_file(text, namespace=space)["fusion"].window for space in spaces] == [1, 2, 3, 4]


def test_what_ros2_param_dump_writes_is_accepted(with_file):
    text = "/fusion: {ros__parameters: {rig: null, start_type_description_service: true, use_sim_time: true}}"
    assert with_file(text)["fusion"].rig is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("fusoin: {ros__parameters: {window: 3}}", "did you mean 'fusion'"),
        ("fusion: {ros__parameters: {windw: 3}}", "did you mean 'window'"),
        ("Fusion: {ros__parameters: {window: 3}}", "did you mean 'fusion'"),
        ("fusion: {ros__parameters: {colour: red}}", "unknown parameter 'colour'"),
        ("/**: {ros__parameters: {windw: 3}}", "did you mean 'window'"),
        ("/**: {ros__parameters: {tracker: {colour: 3}}}", "unknown parameter 'tracker.colour'"),
        ("fusion:\n  ros__parameters:\n    window:\n    align: true\n", "params.yaml.*line 3"),
        ("fusion: {ros_parameters: {window: 3}}", "write 'ros__parameters'"),
        ("fusion: {window: 3}", "ros__parameters"),
        ("fusion: {ros__parameters: {window: 0}}", "window: Input should be greater"),
        ("fusion: {ros__parameters: {rig: rig.yaml}}", "as an argument"),
        ("fusion:\n  ros__parameters:\n", "without values; delete it"),
        ("[1, 2]", "expected a node's name"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cure(with_file, text, words):
    with pytest.raises(MmkpError, match=words):
        with_file(text)


def test_a_section_that_misses_the_namespace_is_pointed_out(with_file):
    with pytest.raises(MmkpError, match=r"write '/\*\*/fusion'"):
        with_file("fusion: {ros__parameters: {window: 3}}", namespace="hall")


def test_the_plan_follows_the_rig_and_the_arguments():
    two = planned(rig=share_dir() / "config" / "two_radars.yaml", port="/dev/lower", nodes="radar")
    assert [(name, node.get("port")) for name, node in two.items()] == [("radar", "/dev/lower"), ("top", None)]
    assert "radar" not in planned(topic="theirs")
    assert "sync" in planned(stereo=True)
    assert "sync" not in planned(stereo=True, can_pair=False)


def test_images_are_recorded_only_on_request():
    plain, asked = planned(stereo=True, record=True), planned(stereo=True, record=True, record_images=True)
    assert (plain["recorder"]["images"], plain["stereo"].get("publish_images")) == (False, None)
    assert (asked["recorder"]["images"], asked["stereo"]["publish_images"]) == (True, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"nodes": "fusion,psoe"}, "did you mean 'pose'"),
        ({"namespace": "living room"}, "not a ROS name"),
        ({"topic": "theirs", "port": "/dev/ours"}, "not both"),
        ({"record": True, "record_limit": 100}, "a limit needs a name"),
        ({"record_images": True}, "ask for both"),
    ],
)
def test_wrong_arguments_are_refused(arguments, words):
    with pytest.raises(MmkpError, match=words):
        planned(**arguments)
