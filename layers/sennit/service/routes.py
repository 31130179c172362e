"""What a project needs to add routes of its own to the API. docs/service/own-routes.md has an example."""

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.router import APIGatewayRouter as Router

from sennit.service.http.callers import Caller
from sennit.service.http.replies import caller
from sennit.service.problems import Problem

__all__ = ["Caller", "Problem", "Response", "Router", "caller"]
